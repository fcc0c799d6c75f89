import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { run, temporaryDirectory } from '../servers/process.js';
import { redisBinary } from '../servers/redis.js';
import { MAIN } from '../servers/sidecar.js';
import { startRig } from '../support/rig.js';
import { blocksOf } from './manual.js';

/** A reader's terminal. The examples run as printed, but for their addresses and the names of their indices. */
async function reader() {
  const rig = await startRig();
  const cwd = temporaryDirectory('reader');
  for (const folder of ['modules', 'node_modules']) mkdirSync(join(cwd, folder));
  symlinkSync(MAIN, join(cwd, 'grid-river'));
  symlinkSync(process.cwd(), join(cwd, 'node_modules/grid-river'));
  const { url } = await rig.process({ args: ['--modules', join(cwd, 'modules')] });
  const searchUrl = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
  const localize = (text) =>
    text
      .replaceAll('localhost:9400', url)
      .replace(/localhost:9200|http:\/\/127.0.0.1:9200/g, searchUrl)
      .replaceAll('redis://127.0.0.1:6379', rig.server.url)
      .replaceAll('redis-cli', `redis-cli -p ${rig.server.port}`)
      .replace(/\b(products|orders)\b/g, rig.name)
      .replaceAll('bargains', `${rig.name}.bargains`)
      .replace('port: 0', `port: 0, namespace: '${rig.namespace}'`);
  const env = {
    ...process.env,
    GRID_RIVER_URL: url,
    PATH: `${cwd}:${dirname(await redisBinary())}:${process.env.PATH}`,
  };
  const save = (name, text) => writeFileSync(join(cwd, localize(name)), localize(text));
  const type = (text) => run('bash', ['-ec', localize(text)], { cwd, env });
  const runScript = (text) => {
    save('example.mjs', text);
    return type('node example.mjs');
  };
  return { rig, save, type, runScript };
}

test("the README's first river", async () => {
  const { type } = await reader();
  expect(await type(blocksOf('README.md', 'sh')[2])).toMatch(
    /"created".*flushed.*"name":"Desk lamp".*1 entry checked/s,
  );
});

test('the river document, then a rebuild and its rollback', async () => {
  const { rig, save, type } = await reader();
  await rig.redis.mset('product:1', '{"stock":1,"price":5,"cost":3}', 'product:2', '{"stock":0,"price":50}');
  save('products.json', blocksOf('docs/river-document.md', 'json')[0]);
  await type('grid-river put products products.json --wait');
  expect(await type(blocksOf('docs/rebuilding.md', 'sh')[0])).toContain('removed 1');
  expect(await rig.indexed()).toEqual({ 'product:1': { stock: 1, price: 5 } });
  expect(Object.keys(await rig.indexed(`${rig.name}.bargains`))).toEqual(['product:1']);
});

test('pushed changes, by curl and by the library', async () => {
  const { rig, type, runScript } = await reader();
  expect(await type(blocksOf('docs/push.md', 'sh')[0])).toContain('"accepted":2');
  await rig.reaches({ 1001: { total: 42 } });
  await rig.ok('POST', '/_changes', '{"op":"delete","id":"1001"}');
  const [submit] = blocksOf('docs/push.md', 'js');
  await runScript(blocksOf('docs/api.md', 'js')[0].replace('await sidecar.close', `${submit}$&`));
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 1001: { total: 42 } });
});

test('a job, on the sidecar, locally and from the library', async () => {
  const { rig, save, type, runScript } = await reader();
  const [module, library] = blocksOf('docs/jobs.md', 'js');
  const commands = blocksOf('docs/jobs.md', 'sh');
  save('package.json', '{"type":"module"}');
  save('modules/per-brand.js', module);
  const ways = [
    () => type(commands[0].replace(/^grid-river serve.*/, '')),
    () =>
      type(
        commands
          .find((text) => text.includes('--local'))
          .replace('--local', `--local --namespace ${rig.namespace}`),
      ),
    () => runScript(library.replace("{ redis: '", `{ namespace: '${rig.namespace}', redis: '`)),
  ];
  for (const [n, runJob] of ways.entries()) {
    await rig.redis.set(`product:${n}`, '{"brand":"Acme"}');
    await runJob();
    expect(JSON.parse(await rig.redis.get('brands:Acme'))).toEqual({ key: 'Acme', value: n + 1 });
  }
});
