import type { TimeSlice } from '../../support/time-slice.ts';
import type { Decoding } from '../decode.ts';
import type { Draft, Fail, Stage } from '../draft.ts';
import { MAX_VALUE_BYTES, type TriedKey } from '../entry.ts';
import { describe } from '../fields.ts';
import { visitPath, writePath } from '../path.ts';
import type { LookupStep } from '../settings.ts';
import { remove } from '../steps/reshape.ts';
import { TooMuchAtOnce, unpackReading } from '../unpack-readings.ts';
import { compileReferences, type Reference, tooManyKeys } from './references.ts';
import { MAX_RELATED_KEYS, type ReadRelated, type RelatedKey } from './related-key.ts';
import { compileRelatedValue, copyOf, type RelatedValue } from './related-value.ts';
import { runsBackwards } from './relations.ts';

/** What keeping account of a key weighs, beside its text. */
const KEY_OVERHEAD = 100;
const TOO_LARGE = `the related values take more than ${MAX_VALUE_BYTES / 2 ** 20} MiB, which is the size limit`;

export interface LookupContext extends Pick<Decoding, 'preset'> {
  /** The river's globs. */
  keys: string[];
  readRelated: ReadRelated;
}

interface Wanted extends RelatedKey, TriedKey {
  found?: RelatedValue;
}

/** Reads each related key of a batch once, after its entries, and keeps nothing for the next batch. */
export function lookupStage(step: LookupStep, context: LookupContext, fail: Fail): Stage {
  const referencesOf = compileReferences(step, context.keys);
  const relatedValueOf = compileRelatedValue(step, context.preset);
  const { from, required } = step;
  const isRecorded = !runsBackwards(step, context.keys);

  /** Notes the keys in the draft, and in `wanted`, before anything can fail on their values. */
  function plan(draft: Draft, wanted: Map<string, Wanted>): Reference[] {
    const references: Reference[] = [];
    for (const reference of draft.fields ? referencesOf(draft.fields, draft.id) : []) {
      draft.related ??= [];
      if (draft.related.length + reference.keys.length > MAX_RELATED_KEYS) throw tooManyKeys();
      for (const { id, key, member } of reference.keys) {
        if (!wanted.has(id)) wanted.set(id, { id, key, member, from, isRecorded, state: 'unreadable' });
        draft.related.push(wanted.get(id) as Wanted);
        draft.joinedSize += id.length + KEY_OVERHEAD;
      }
      references.push(reference);
    }
    return references;
  }

  /** Stops once the values are over the size limit. Gives whether it read them all. */
  async function read(wanted: Map<string, Wanted>, slice: TimeSlice): Promise<boolean> {
    let size = 0;
    for await (const readings of wanted.size > 0 ? context.readRelated([...wanted.values()], from) : []) {
      for (const reading of readings) {
        if (slice.isOver) await slice.next();
        const found = relatedValueOf(step.compression ? unpackReading(reading, step.compression) : reading);
        Object.assign(wanted.get(reading.id) as Wanted, { found, state: found.state });
        if (found.state === 'present') size += found.size;
        if (size > MAX_VALUE_BYTES) return false;
      }
    }
    return true;
  }

  function join(draft: Draft, { parent, into, keys, isList }: Reference, wanted: Map<string, Wanted>): void {
    const values: unknown[] = [];
    for (const { id, key } of keys) {
      const { found } = wanted.get(id) as Wanted;
      if (!found) throw new Error(TOO_LARGE);
      if (found.state === 'unreadable') {
        draft.mayPass = found.mayPass;
        throw new Error(`the related key ${describe(key)} cannot be read: ${found.reason}`);
      }
      if (found.state === 'absent') continue;
      draft.joinedSize += found.size;
      if (draft.joinedSize > MAX_VALUE_BYTES) throw new Error(TOO_LARGE);
      values.push(found.value);
    }
    if (required && values.length < (isList ? keys.length : 1)) draft.lacksRequired = true;
    else if (isList || values.length > 0) writePath(parent, into, () => copyOf(isList ? values : values[0]));
    else visitPath(parent, into, remove);
  }

  return async (drafts, slice) => {
    const wanted = new Map<string, Wanted>();
    let joinedSize = drafts.reduce((sum, draft) => sum + draft.joinedSize, 0);
    const forEachDraft = async (work: (draft: Draft, at: number) => void) => {
      for (const [at, draft] of drafts.entries()) {
        if (slice.isOver) await slice.next();
        joinedSize -= draft.joinedSize;
        try {
          if (draft.fields) work(draft, at);
        } catch (error) {
          fail(draft, error);
        }
        joinedSize += draft.joinedSize;
        if (joinedSize > MAX_VALUE_BYTES && drafts.length > 1) throw new TooMuchAtOnce();
      }
    };
    const plans: Reference[][] = [];
    await forEachDraft((draft, at) => {
      plans[at] = plan(draft, wanted);
    });
    if (!(await read(wanted, slice)) && drafts.length > 1) throw new TooMuchAtOnce();
    await forEachDraft((draft, at) => {
      for (const reference of plans[at] as Reference[]) join(draft, reference, wanted);
      if (draft.lacksRequired) draft.fields = undefined;
    });
    // The outcomes keep these objects.
    for (const each of wanted.values()) each.found = undefined;
  };
}
