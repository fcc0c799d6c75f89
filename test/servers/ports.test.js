import { expect, test } from 'vitest';
import { machineWith } from './machine.js';
import { freePort } from './process.js';

test('two processes get different ports, also before any of those is bound', async () => {
  const ownPorts = [];
  while (ownPorts.length < 150) ownPorts.push(await freePort());
  const otherPorts = await machineWith().evaluate(
    'test/servers/process.js',
    'Array.fromAsync({ length: 150 }, () => module.freePort())',
  );
  expect(new Set([...ownPorts, ...otherPorts]).size).toBe(300);
});
