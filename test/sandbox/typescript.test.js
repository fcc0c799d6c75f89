import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createRender } from '../../src/document/render.ts';
import { modulePath } from '../../src/sandbox/module-path.ts';
import { UserCode } from '../../src/sandbox/user-code.ts';
import { present, rendered, show } from '../document/rendering.js';
import { temporaryDirectory } from '../servers/process.js';

function createModules(files, subdirectory = 'modules') {
  const directory = join(temporaryDirectory('typescript'), subdirectory);
  mkdirSync(directory);
  for (const [name, code] of Object.entries({ 'package.json': '{"type":"module"}', ...files }))
    writeFileSync(join(directory, name), code);
  const userCode = new UserCode({ modulesDirectory: directory });
  onTestFinished(() => userCode.close());
  return { directory, userCode };
}

test.each(['ts', 'mts'])('a step and a format can be .%s files', async (extension) => {
  const { userCode } = createModules({
    'factor.ts': 'export const FACTOR: number = 2;',
    [`parse.${extension}`]: 'export default (bytes: Buffer): object => ({ n: bytes.length });',
    [`scale.${extension}`]: `import type { StepModule } from 'grid-river';
      import { FACTOR } from './factor.ts';
      export default (({ n }) => ({ n: n * FACTOR })) satisfies StepModule<{ n: number }>;`,
  });
  expect(await rendered('{"n":4}', { pipeline: [{ module: 'scale' }] }, userCode)).toBe('{"n":8}');
  const render = createRender(
    { query: 'true', format: { module: `parse.${extension}` }, pipeline: [] },
    userCode,
  );
  expect((await render([present('p:1', 'abc')])).map(show)).toEqual(['{"n":3}']);
});

test.each([
  ['step', ['step.mjs', 'step.js', 'step.mts', 'step.ts']],
  ['step.ts', ['step.ts.mjs', 'step.ts.js', 'step.ts']],
])('the name %s resolves to the first of %j that exists', (name, files) => {
  const { directory } = createModules(Object.fromEntries(files.map((file) => [file, ''])));
  for (const expectedFile of files) {
    expect(basename(modulePath(directory, name))).toBe(expectedFile);
    rmSync(join(directory, expectedFile));
  }
  expect(() => modulePath(directory, name)).toThrow('there is no readable');
});

test.each([
  ['an enum', '\nenum Size { Small }', /step\.ts:2: .*enum.*Node only erases types/],
  [
    'a parameter property',
    'class A { constructor(private n: number) {} }',
    /step\.ts:1: .*only erases types/,
  ],
  ['an imported enum', "import './sizes.ts';", /sizes\.ts:3: .*enum/],
  ['a syntax error', '\nconst n: = 1;', /step\.ts:2: Unexpected token/],
])('a module with %s is rejected with the file and line', async (_, code, expectedMessage) => {
  const { userCode } = createModules({ 'step.ts': code, 'sizes.ts': '\n\nexport enum Size { Small }' });
  await expect(userCode.checkModule('step')).rejects.toThrow(expectedMessage);
});

test('a TypeScript module under node_modules is rejected with the fix', async () => {
  const { userCode } = createModules({ 'step.ts': 'export default () => null;' }, 'node_modules');
  await expect(userCode.checkModule('step')).rejects.toThrow('Move the file out of node_modules');
});
