import { isDeepStrictEqual } from 'node:util';
import { parseJson, stringifyJson } from '../../document/json.ts';
import { Refusal } from '../../support/refusal.ts';
import { pollUntil } from '../../support/waiting.ts';
import { checkRiverName, define, targetNamed } from '../definition/definition.ts';
import { checkRevision } from '../definition/revision.ts';
import { restoreSecrets } from '../definition/secrets.ts';
import type { ReadingServices } from '../sync/services.ts';
import { openSource } from '../sync/source/open-source.ts';
import { targetsOf } from './leftovers.ts';
import { checkSteps, prepareIndices } from './preparation.ts';
import {
  definitionIfValid,
  type GenerationRecord,
  newGeneration,
  RECORD_FORMAT,
  type RiverRecord,
  reviseGeneration,
} from './record.ts';
import { recordEvent } from './record-event.ts';
import { noSuchRiver, type Registry } from './registry.ts';

const PAUSE_SETTLE_MS = 5000;

export interface Registration {
  result: 'created' | 'updated' | 'unchanged';
  warnings: string[];
}

/** It names the sections that differ and no values, which may be secrets. */
function describeReplacement(before: object, now: object): string {
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  const changed = [...new Set([...next.keys(), ...old.keys()])].filter(
    (section) => !isDeepStrictEqual(old.get(section), next.get(section)),
  );
  return `The river document was replaced, with changes in ${changed.join(', ')}`;
}

/** Removes the write aliases and lineage indices of generations that were prepared and never stored. */
async function releaseGenerations(registry: Registry, name: string, generations: GenerationRecord[]) {
  const leftovers = generations.flatMap((generation) => targetsOf(name, generation, 'release'));
  if (leftovers.length === 0) return;
  await registry.update(
    name,
    (record) => record && { ...record, leftovers: [...(record.leftovers ?? []), ...leftovers] },
  );
  await registry.removeLeftovers(name);
}

/** Creates or replaces a river. With `dryRun` it only checks and says what it would do. */
export async function register(
  registry: Registry,
  services: ReadingServices,
  name: string,
  body: unknown,
  dryRun = false,
): Promise<Registration> {
  checkRiverName(name);
  let registration!: Registration;
  let message!: string;
  // So that a wrong document is refused as such even while the search server is away.
  define(name, body);
  let prepared: GenerationRecord | undefined;
  const superseded: GenerationRecord[] = [];
  const changeRecord = async (record?: RiverRecord): Promise<RiverRecord | undefined> => {
    // A repeated call means that another request won the compare-and-set.
    if (prepared) superseded.push(prepared);
    prepared = undefined;
    if (!record) registry.checkCapacity();
    const stored = record && parseJson(record.current.document);
    const document = restoreSecrets(body, stored);
    const definition = define(name, document);
    registration = { result: record ? 'updated' : 'created', warnings: [...definition.warnings] };
    if (isDeepStrictEqual(parseJson(stringifyJson(document)), stored)) {
      registration.result = 'unchanged';
      return record;
    }
    if (record?.rebuild) {
      throw new Refusal(
        409,
        'rebuild_running',
        `The river is being rebuilt. Wait for that to end, or cancel it with DELETE /_river/${name}/_reindex.`,
      );
    }
    const before = record && definitionIfValid(name, record.current);
    if (before) {
      const old = openSource(before, services.gridContext);
      registration.warnings.push(...checkRevision(name, old, openSource(definition, services.gridContext)));
      // An index that leaves the document takes its change map along.
      await old.checkRemoval(() => {
        const targets = registry.known.find((river) => river.name === name)?.current.targets ?? [];
        return targets.filter((target) => !targetNamed(definition, target.name));
      });
    }
    await checkSteps(definition, services);
    const text = stringifyJson(document);
    const generation = record ? reviseGeneration(name, record.current, text) : newGeneration(text);
    registration.warnings.push(...(await prepareIndices(services, name, generation, { dryRun })));
    if (dryRun) return record;
    prepared = generation;
    message = stored ? describeReplacement(stored, parseJson(text) as object) : 'The river was registered';
    return record
      ? { ...record, current: generation }
      : {
          format: RECORD_FORMAT,
          updated: 0,
          registered: generation.revision,
          paused: false,
          previous: [],
          current: generation,
        };
  };
  await registry.update(name, changeRecord).finally(() => releaseGenerations(registry, name, superseded));
  if (!dryRun && registration.result !== 'unchanged') recordEvent(registry, name, { kind: 'river', message });
  if (!dryRun) await registry.removeLeftovers(name);
  return registration;
}

/** Stops a river and removes its state. Its indices stay, except that of an unfinished `_reindex`. */
export async function unregister(registry: Registry, name: string): Promise<void> {
  await registry.update(name, (record) => {
    if (!record) throw noSuchRiver(name);
    return undefined;
  });
  await registry.removeLeftovers(name);
}

/** A paused river goes on recording changes, and writes none. */
export async function setPaused(registry: Registry, name: string, paused: boolean): Promise<void> {
  let isChange = false;
  await registry.update(name, (record) => {
    if (!record) throw noSuchRiver(name);
    isChange = record.paused !== paused;
    return isChange ? { ...record, paused } : record;
  });
  if (isChange)
    recordEvent(registry, name, { kind: 'river', message: `The river was ${paused ? 'paused' : 'resumed'}` });
  const river = await registry.find(name);
  const { running } = river;
  const isQuiet = async () =>
    (await Promise.all(running.map((generation) => generation.maps.inspect())))
      .flat()
      .every(({ inFlight }) => !inFlight);
  // The record is what counts: a state store that is away takes it up on its return.
  await Promise.all(running.map((generation) => generation.maps.open(river.record)))
    .then(() => (paused ? pollUntil(isQuiet, AbortSignal.timeout(PAUSE_SETTLE_MS)) : undefined))
    .catch(() => {});
}
