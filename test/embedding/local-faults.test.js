import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE } from '../../src/embedding/local-protocol.ts';
import { startRig } from '../support/rig.js';

/** Replaces the inference package, since no real model fails on demand. The text selects the fault. */
const FAULTY_PACKAGE = `exports.pipeline = async () => async (texts) => {
  if (texts.includes('crash')) process.exit(3);
  if (texts.includes('throw')) throw new Error('the tokenizer failed');
  return { tolist: () => texts.map((text) => [1, text === 'nan' ? NaN : 2]) };
};`;

test('a text on which a local model throws, crashes or returns NaN fails alone', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'grid-river-package-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  mkdirSync(join(directory, PACKAGE), { recursive: true });
  writeFileSync(join(directory, PACKAGE, 'index.js'), FAULTY_PACKAGE);
  const rig = await startRig();
  await rig.process({ env: { NODE_PATH: directory } });
  await rig.fill(['valid', 'throw', 'nan', 'crash'], (title) => ({ title }));
  await rig.start({ pipeline: [{ embed: { text: '${title}', into: 'vector', model: 'faulty' } }] });
  expect(await rig.failures()).toEqual({
    'p:throw': expect.stringContaining('the tokenizer failed'),
    'p:nan': expect.stringContaining('not a finite 32-bit number'),
    'p:crash': expect.stringContaining('its process ended (3)'),
  });
  expect(await rig.count()).toBe(1);
});
