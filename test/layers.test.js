import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

/** The folders and top-level files of src/. Each may import only from those before it. */
const ORDER =
  `support document sandbox embedding redis state-store counters replies history change-map writer-election grid-listener
  search-index delete-guard writer reconcile settings river/definition river/sync river/registry river/rebuild river/inspect discovery jobs log sidecar
  metrics doctor api dashboard client serve index cli`.split(/\s+/);

const withoutExtension = (path) => path.replace(/\.[jt]sx?$/, '');
const rankOf = (module) => ORDER.findIndex((unit) => `${module}/`.startsWith(`${unit}/`));

/** Each module of src/ with the modules that it imports, for types too. */
const imports = new Map(
  readdirSync('src', { recursive: true })
    .filter((path) => /\.[jt]sx?$/.test(path))
    .map((path) => [
      withoutExtension(path),
      [...readFileSync(join('src', path), 'utf8').matchAll(/(?:from |import\(?\s*)'(\.[^']+\.tsx?)'/g)].map(
        ([, specifier]) => withoutExtension(join(dirname(path), specifier)),
      ),
    ]),
);

function cyclesIn(graph) {
  const cycles = [];
  const finished = new Set();
  const visit = (module, path) => {
    if (path.includes(module)) return cycles.push([...path.slice(path.indexOf(module)), module].join(' > '));
    if (finished.has(module)) return;
    for (const next of graph.get(module) ?? []) visit(next, [...path, module]);
    finished.add(module);
  };
  for (const module of graph.keys()) visit(module, []);
  return cycles;
}

test('imports point one way between folders', () => {
  expect([...imports.keys()].filter((module) => rankOf(module) < 0)).toEqual([]);
  const pairs = [...imports].flatMap(([from, targets]) => targets.map((to) => ({ from, to })));
  expect(pairs.length).toBeGreaterThan(imports.size);
  expect(pairs.filter(({ to }) => !imports.has(to))).toEqual([]);
  expect(pairs.filter(({ from, to }) => rankOf(to) > rankOf(from))).toEqual([]);
});

test('no files import each other in a cycle', () => {
  expect(cyclesIn(imports)).toEqual([]);
  const withCycle = new Map([...imports, ['support/problem', ['support/problem-tracker']]]);
  expect(cyclesIn(withCycle)).toHaveLength(1);
});

test('the dashboard runs in a browser, so it shares only types with the server, through one file', () => {
  const isDashboard = (module) => module.startsWith('dashboard/');
  const crossing = [...imports].filter(([from, targets]) =>
    targets.some((to) => isDashboard(to) !== isDashboard(from)),
  );
  expect(crossing.map(([from]) => from)).toEqual(['dashboard/api/replies']);
  expect(readFileSync('src/dashboard/api/replies.ts', 'utf8')).not.toMatch(/^(import|export) (?!type )/m);
});

test('the client imports only its own files, but for the types that one of them takes from the server', () => {
  const textOf = (file) => readFileSync(join('src/client', file), 'utf8');
  const reachingOut = readdirSync('src/client').filter((file) =>
    /(from |import\(?\s*)'(?!\.\/)/.test(textOf(file)),
  );
  expect(reachingOut).toEqual(['types.ts']);
  expect(textOf('types.ts')).not.toMatch(/^(import|export) (?!type )/m);
});
