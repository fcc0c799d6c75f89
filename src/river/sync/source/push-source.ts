import { isDeepStrictEqual } from 'node:util';
import type { ChangeMap } from '../../../change-map/change-map.ts';
import type { Claim } from '../../../change-map/claims.ts';
import type { Partitions } from '../../../change-map/partitions.ts';
import { PUSHED_BYTES_CAP, readPushed, storePushed } from '../../../change-map/pushed-requests.ts';
import { MAX_VALUE_BYTES, type Outcome, type Render } from '../../../document/entry.ts';
import { isFields } from '../../../document/fields.ts';
import { stringifyJson } from '../../../document/json.ts';
import { renderInParts } from '../../../document/render.ts';
import type { Feed } from '../../../grid-listener/grid.ts';
import type { PassOptions, PassResult } from '../../../reconcile/pass.ts';
import type { TargetParts } from '../../../reconcile/reconciler.ts';
import { chunks, chunksByWeight } from '../../../support/batches.ts';
import { plural } from '../../../support/plural.ts';
import { clearConsumedChunks, type ReadBudget } from '../../../support/read-budget.ts';
import { Refusal } from '../../../support/refusal.ts';
import type { Decision } from '../../../writer/decision.ts';
import { type Definition, type TargetDefinition, targetNamed } from '../../definition/definition.ts';
import type { Resolved, Source, SubmittedRequest, TargetMaps } from './source.ts';

const IDS_PER_SCRIPT = 500;
const BYTES_PER_SCRIPT = 1024 * 1024;

function mapIsFull(index: string): Refusal {
  return new Refusal(
    429,
    'change_map_full',
    `The change map of "${index}" is full (index.maxPending ids, ${PUSHED_BYTES_CAP} bytes of documents, or its share of the state store's free memory; documents in _failures count). Some of these requests may be stored; send them all again later.`,
  );
}

/** Undefined if the target has no room for them all. */
async function pushTo({ partitions }: TargetMaps, requests: SubmittedRequest[], arrival: number) {
  const totals = { superseded: 0, coalesced: 0 };
  for (const [map, group] of partitions.split(requests, ({ id }) => id)) {
    for (const part of chunksByWeight(group, ({ document }) => document?.length ?? 0, BYTES_PER_SCRIPT)) {
      for (const chunk of chunks(part, Math.min(IDS_PER_SCRIPT, map.scripts.owner.cap))) {
        const { full, superseded, coalesced } = await storePushed(map, chunk, arrival);
        if (full) return undefined;
        totals.superseded += superseded;
        totals.coalesced += coalesced;
      }
    }
  }
  return totals;
}

/** No reconcile could count these deletes, since there is no grid to read again. */
const asRequested = (outcome: Outcome): Decision =>
  outcome.action === 'delete' ? { ...outcome, isRequested: true } : outcome;

/** The application sends whole documents. They wait in the change maps, and exist nowhere else until indexed. */
export class PushSource implements Source {
  readonly pending = 'documents';
  readonly grid = undefined;
  readonly definition: Definition;

  constructor(definition: Definition) {
    this.definition = definition;
  }

  /** What was pushed to one generation is no part of another. */
  fingerprint(generation: string): string {
    return generation;
  }

  readRelated(): never {
    throw new Error('a push river has no lookups');
  }

  resolve(key: string): Resolved {
    return { key, related: [] };
  }

  /** A request is stored before it is accepted, so a barrier has nothing to wait for. */
  async subscribe(): Promise<Feed> {
    return { name: 'push', barrier: async () => {}, close() {} };
  }

  documentOf(doc: unknown): string {
    if (!isFields(doc))
      throw new Error(
        `doc is ${doc === undefined ? 'missing' : 'not an object'}: an add must carry its document as a JSON object`,
      );
    const document = stringifyJson(doc);
    const size = Buffer.byteLength(document);
    if (size > MAX_VALUE_BYTES)
      throw new Error(`doc has ${size} bytes: the size limit is ${MAX_VALUE_BYTES}`);
    return document;
  }

  /** A full output is reported once the others have the requests, so that it holds none of them up. */
  async accept(requests: SubmittedRequest[], targets: TargetMaps[]) {
    const [main] = targets as [TargetMaps];
    const arrival = await (main.partitions.maps[0] as ChangeMap).drawTime();
    const results = await Promise.all(targets.map((target) => pushTo(target, requests, arrival)));
    const full = targets[results.indexOf(undefined)];
    if (full) throw mapIsFull(full.name);
    return results[0] as { superseded: number; coalesced: number };
  }

  async *decide(
    { ids }: Claim,
    map: ChangeMap,
    render: Render,
    budget: ReadBudget,
  ): AsyncGenerator<Decision[]> {
    for await (const { readings, written } of readPushed(map, ids, budget)) {
      yield written.map((id) => ({ id, action: 'leave' }));
      for await (const outcomes of clearConsumedChunks(renderInParts(render, readings)))
        yield outcomes.map(asRequested);
    }
  }

  /** With nothing to compare the index with, it can only try the failures again. */
  async reconcile({ partitions }: TargetParts, { states, hold, signal }: PassOptions): Promise<PassResult> {
    const failed = await partitions.failedIds();
    await partitions.markScanned('add', failed, signal);
    const mapsAreOld = states.every(({ repaired }) => repaired > 0);
    const hasLostHistory = states.some(({ historyLossGap, repaired }) => historyLossGap > repaired);
    return {
      keys: 0,
      sourceIsEmpty: false,
      // A new index under old maps, or the reverse, or a shard that lost its history.
      foundLoss: hold.sourceIsNew === mapsAreOld || hasLostHistory,
      heldDeletes: 0,
      routedCopies: 0,
      countedUpTo: partitions.maps.map(() => 0),
    };
  }

  async readOne(id: string, partitions: Partitions) {
    const whyNone = 'no pushed request is waiting';
    for (const [map] of partitions.split([id], String))
      for await (const { readings } of readPushed(map, [id])) return { reading: readings[0], whyNone };
    return { whyNone };
  }

  howToRebuild(): string {
    return 'A push river has no _reindex: name a new index, and push the documents again';
  }

  revisionWarnings({ index, pipeline }: TargetDefinition, before: Definition): string[] {
    const old = targetNamed(before, index.index);
    if (!old) return [`"${index.index}" gets only what is pushed from now on`];
    if (isDeepStrictEqual([old.pipeline, before.source], [pipeline, this.definition.source])) return [];
    return ['A push river has no source to read again: documents already indexed stay as they are'];
  }

  async checkRemoval(targets: () => TargetMaps[]): Promise<void> {
    for (const { name, partitions } of targets()) {
      const waiting = (await partitions.inspect()).reduce((sum, { pending }) => sum + pending, 0);
      if (waiting === 0) continue;
      throw new Refusal(
        409,
        'requests_pending',
        `${plural(waiting, 'pushed request still waits', 'pushed requests still wait')} for "${name}", and would be lost. Stop pushing and _flush first, or delete the river to drop them.`,
      );
    }
  }

  /** It holds no connection. */
  async close(): Promise<void> {}
}
