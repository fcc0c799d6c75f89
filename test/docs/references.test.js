import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { define } from '../../src/river/definition/definition.ts';
import { startRig } from '../support/rig.js';
import { blocksOf, PAGES, textOf } from './manual.js';

const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link within the manual leads somewhere, and the README leads to every page', () => {
  const links = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
      page,
      to: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(
    links.filter(({ to, anchor }) => !existsSync(to) || (anchor && !anchorsOf(to).includes(anchor))),
  ).toEqual([]);
  expect(links.filter(({ page }) => page === 'README.md').map(({ to }) => to)).toEqual(
    expect.arrayContaining(PAGES.slice(1)),
  );
});

test('every river document and pipeline in the manual is valid', () => {
  const inRiver = (part) => `{"type":"push",${part}}`;
  const documents = PAGES.flatMap((page) => [
    ...blocksOf(page, 'json').map((text) =>
      text.startsWith('"pipeline"')
        ? inRiver(text)
        : text.startsWith('{ "jsonata"')
          ? inRiver(`"pipeline":[${text}]`)
          : text,
    ),
    ...[...textOf(page).matchAll(/_meta -d '([^']+)'/g)].map(([, text]) => text),
  ]).map((text) => JSON.parse(text));
  const rivers = documents.filter(({ type }) => type && type !== 'mapreduce');
  expect(rivers.length).toBeGreaterThan(8);
  for (const document of rivers) expect(() => define('river', document)).not.toThrow();
});

test("the API's page lists exactly the routes of a river", async () => {
  const { request } = await (await startRig()).sidecar();
  const routes = Object.keys((await request('GET', '/openapi.json')).body.paths).flatMap(
    (path) => /^\/_river\/\{name\}(\/_[^{]*?)\/?(\{.*)?$/.exec(path)?.[1] ?? [],
  );
  const table = textOf('docs/api.md').split('## Rivers')[1].split('\n## ')[0];
  const listed = table.split('\n').flatMap((row) => row.split('|')[1]?.match(/(\/_\w+)+/g) ?? []);
  expect(new Set(listed)).toEqual(new Set(routes));
});
