import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { withServeOptions } from '../../src/cli/serve-command.ts';
import { computeProcessLimit } from '../../src/sandbox/process-pool.ts';
import { DEFAULT_LIMITS } from '../../src/sandbox/protocol.ts';
import { MEBIBYTE, poolCapacities, SIDECAR_MEMORY_MB } from '../../src/support/memory-budget.ts';
import { VERSION } from '../../src/support/version.ts';
import { composeBinary } from '../servers/ops-tools.js';
import { run, temporaryDirectory } from '../servers/process.js';

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const VARIABLES = withServeOptions(new Command()).options.map(({ envVar }) => envVar);
const [sidecar, standalone] = ['sidecar', 'standalone'].map((name) =>
  parseAllDocuments(readFileSync(inCheckout(`docker/kubernetes/${name}.yaml`), 'utf8')).map((each) =>
    each.toJS(),
  ),
);

async function composeConfig(env) {
  const args = ['--file', inCheckout('docker/compose.yaml'), 'config', '--format', 'json'];
  return JSON.parse(await run(await composeBinary(), args, { env }));
}

test('Compose reads the file: two sidecars that wait for their servers, and ports on loopback only', async () => {
  const { services } = await composeConfig({ GRID_RIVER_TOKEN: 'secret' });

  for (const { build, environment, depends_on } of [services['sidecar-1'], services['sidecar-2']]) {
    expect(existsSync(join(build.context, build.dockerfile))).toBe(true);
    expect(VARIABLES).toEqual(expect.arrayContaining(Object.keys(environment)));
    for (const url of [environment.GRID_RIVER_REDIS, environment.GRID_RIVER_ELASTICSEARCH]) {
      const { hostname, port } = new URL(url);
      expect(services[hostname]).toMatchObject({ ports: [{ target: Number(port) }], healthcheck: {} });
      expect(depends_on[hostname].condition).toBe('service_healthy');
    }
  }
  for (const { ports } of Object.values(services)) expect(ports).toMatchObject([{ host_ip: '127.0.0.1' }]);
  await expect(composeConfig({})).rejects.toThrow('GRID_RIVER_TOKEN');
});

test("the manifests fit Kubernetes's API types, with no unknown field", async () => {
  const cwd = temporaryDirectory('manifests');
  symlinkSync(inCheckout('node_modules'), join(cwd, 'node_modules'));
  const typeCheck = (manifests) => {
    const statements = manifests.map((manifest) => {
      const module = manifest.apiVersion === 'v1' ? 'core/v1' : manifest.apiVersion;
      return `(${JSON.stringify(manifest)}) satisfies import('kubernetes-types/${module}').${manifest.kind};`;
    });
    writeFileSync(join(cwd, 'manifests.ts'), statements.join('\n'));
    return run(inCheckout('node_modules/.bin/tsc'), ['--strict', '--noEmit', 'manifests.ts'], { cwd });
  };

  await typeCheck([...sidecar, ...standalone]);
  const misspelt = JSON.parse(JSON.stringify(sidecar).replace('livenessProbe', 'livelinessProbe'));
  await expect(typeCheck(misspelt)).rejects.toThrow('livelinessProbe');
});

test('the memory limit of the manifests is the sum that the manual states', () => {
  const manual = readFileSync(inCheckout('docs/deployment.md'), 'utf8');
  const budgetMb = Object.values(poolCapacities).reduce((sum, bytes) => sum + bytes) / MEBIBYTE;
  expect(manual).toContain(`memory budget of ${budgetMb} MiB`);

  for (const [{ spec }] of [sidecar, standalone]) {
    const { containers, initContainers = [] } = spec.template.spec;
    const { memory } = [...containers, ...initContainers].find(({ name }) => name === 'grid-river').resources
      .limits;
    const limitMb = Number(/^(\d+)Gi$/.exec(memory)[1]) * 1024;
    const processCount = computeProcessLimit(DEFAULT_LIMITS, limitMb * MEBIBYTE);

    expect(SIDECAR_MEMORY_MB + processCount * DEFAULT_LIMITS.memoryMb).toBe(limitMb);
    expect(manual).toContain(
      `${SIDECAR_MEMORY_MB} + ${processCount} × ${DEFAULT_LIMITS.memoryMb} MiB = ${memory}`,
    );
  }
});

test('their selectors, ports, volumes and variables refer to what exists', () => {
  for (const [{ spec }] of [sidecar, standalone]) {
    const pod = spec.template.spec;
    const container = [...pod.containers, ...(pod.initContainers ?? [])].find(
      ({ name }) => name === 'grid-river',
    );
    const [{ name: port, containerPort }] = container.ports;

    expect(spec.template.metadata.labels).toMatchObject(spec.selector.matchLabels);
    expect(container.image).toBe(`grid-river:${VERSION}`);
    expect(VARIABLES).toEqual(expect.arrayContaining(container.env.map(({ name }) => name)));
    expect(container.env).toContainEqual({ name: 'GRID_RIVER_PORT', value: String(containerPort) });
    expect(container.livenessProbe.httpGet).toEqual({ path: '/healthz', port });
    expect(container.volumeMounts.map(({ name }) => name)).toEqual(pod.volumes.map(({ name }) => name));
  }
  const [{ spec }, service, budget] = standalone;
  expect(service.spec.selector).toEqual(spec.template.metadata.labels);
  expect(service.spec.ports[0].targetPort).toBe(spec.template.spec.containers[0].ports[0].name);
  expect(budget.spec.selector).toEqual(spec.selector);
});
