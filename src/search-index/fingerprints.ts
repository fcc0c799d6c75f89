import { digestOf } from '../support/digest.ts';
import { timings } from '../support/timings.ts';
import type { IndexSetup } from './index-templates.ts';
import type { SearchClient } from './search-client.ts';

const MOST_PIPELINES = 100;

type Definition = { processors?: unknown; on_failure?: unknown };

/** `basis` stands for what the search server does to a source: see `readBasis`. */
export const fingerprintOf = (basis: string, source: Buffer) => digestOf(basis, source);

/** The names that `pipeline` processors call, at any depth. */
function calledBy(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const name = (node as { pipeline?: { name?: unknown } }).pipeline?.name;
  return [...(typeof name === 'string' ? [name] : []), ...Object.values(node).flatMap(calledBy)];
}

/** The server gives an object's keys in no fixed order. */
const sortingKeys = (_key: string, value: unknown) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** A digest of the ingest pipelines that the river's writes pass. `requested` is the one that they name. */
export async function readBasis(
  client: SearchClient,
  { settings }: IndexSetup,
  requested: string | undefined,
): Promise<string> {
  const outermost = [requested ?? settings['index.default_pipeline'], settings['index.final_pipeline']];
  const names = new Set(outermost.map((name) => String(name ?? '_none')));
  const definitions: unknown[] = [];
  for (const name of names) {
    if (name === '_none' || name.includes('{{') || definitions.length === MOST_PIPELINES) continue;
    const reply = await client.find<Record<string, Definition>>({
      method: 'GET',
      path: ['_ingest', 'pipeline', name],
      timeoutMs: timings.searchMetadataTimeoutMs,
    });
    // A new description or version changes no document.
    const { processors, on_failure } = reply?.[name] ?? {};
    definitions.push([processors, on_failure]);
    for (const called of calledBy([processors, on_failure]).sort()) names.add(called);
  }
  return digestOf(JSON.stringify(definitions, sortingKeys));
}
