import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { describeTypeScriptError } from '../../sandbox/typescript-error.ts';
import type { MapReduceModule } from './module.ts';

const OWN_CODE = new URL('../..', import.meta.url).href;
const FRAME = /^\s+at (?:.*? \(|async )?((?:file:\/\/)?\/.*:\d+:\d+)\)?$/gm;

/** The innermost place in the user's own files, as `FILE:LINE:COLUMN`. */
function placeOf(thrown: unknown): string | undefined {
  const places = [...String((thrown as Error | undefined)?.stack).matchAll(FRAME)]
    .map(([, place]) => place as string)
    .filter((place) => !place.startsWith(OWN_CODE));
  const place = places.find((each) => !each.includes('/node_modules/')) ?? places[0];
  return place && basename(place);
}

/** Users' code can throw anything. */
export function explainThrown(what: string, thrown: unknown): Error {
  const typeScriptError = describeTypeScriptError(thrown);
  if (typeScriptError) return new Error(`${what}: ${typeScriptError}`);
  const place = placeOf(thrown);
  const message = thrown instanceof Error ? `${thrown.name}: ${thrown.message}` : inspect(thrown);
  return new Error(`${what}${place ? ` at ${place}` : ''}: ${message.slice(0, 1000)}`);
}

export function failureFor(step: keyof MapReduceModule, key: string, thrown: unknown): Error {
  return explainThrown(`${step} failed for the key ${JSON.stringify(key)}`, thrown);
}

export async function loadModule(path: string): Promise<MapReduceModule> {
  const name = `The module ${basename(path)}`;
  const exported = await import(pathToFileURL(path).href).catch((error) => {
    throw explainThrown(`${name} cannot be loaded`, error);
  });
  const module = 'map' in exported ? exported : (exported.default ?? {});
  for (const step of ['map', 'combine', 'reduce']) {
    if (typeof module[step] !== 'function' && (step === 'map' || module[step] !== undefined))
      throw new Error(`${name} must export "${step}" as a function`);
  }
  if (module.combine && !module.reduce)
    throw new Error(`${name} exports "combine", so it needs "reduce" too`);
  return module;
}
