import { Tally } from '../../counters/tally.ts';
import { MAX_VALUE_BYTES } from '../../document/entry.ts';
import { describe } from '../../document/fields.ts';
import { stringifyJson } from '../../document/json.ts';
import type { JobContext } from './module.ts';
import type { TaskHost } from './task-host.ts';

const MAX_NAME_LENGTH = 4096;
const MAX_UNSTAGED_COUNTERS = 50_000;

function nameOf(what: string, given: unknown): string {
  if (typeof given === 'object' || typeof given === 'function' || given === undefined)
    throw new TypeError(`${what} must be text or a number, not ${describe(given)}`);
  const name = String(given);
  if (name.length > MAX_NAME_LENGTH)
    throw new RangeError(`${what} has ${name.length} characters; the limit is ${MAX_NAME_LENGTH}`);
  // UTF-8 cannot tell such names apart, so they must be one name before they are grouped.
  return name.toWellFormed();
}

/** Throws at what JSON would turn into null or {}, at any depth. */
function checkWritable(value: unknown): void {
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new RangeError(`context.write was given ${value}, which JSON cannot hold`);
  if (typeof value !== 'object' || value === null) return;
  if (typeof (value as { toJSON?: unknown }).toJSON === 'function') return;
  if (value instanceof Promise) throw new TypeError('context.write was given a promise; an await is missing');
  if (value instanceof Map || value instanceof Set)
    throw new TypeError(
      `context.write was given a ${value.constructor.name}; make a list or an object of it`,
    );
  for (const part of Array.isArray(value) ? value : Object.values(value)) checkWritable(part);
}

function jsonOf(value: unknown): string {
  checkWritable(value);
  if (typeof value === 'number') return String(value);
  const json = stringifyJson(value);
  if (json.length <= MAX_VALUE_BYTES) return json;
  throw new RangeError(`context.write was given ${json.length} characters; the limit is ${MAX_VALUE_BYTES}`);
}

/** Makes the contexts of one task, and stages what they count. */
export class TaskContexts {
  readonly amounts: string[] = [];
  private readonly tally = new Tally();
  private readonly host: TaskHost;

  constructor(host: TaskHost) {
    this.host = host;
  }

  /** A value becomes JSON as it is written, so later changes to it have no effect. */
  writingTo(sink: { add(key: string, json: string): void }): JobContext {
    return {
      write: (key, value) => sink.add(nameOf('The key of context.write', key), jsonOf(value)),
      increment: (counter, by = 1) => {
        if (!Number.isFinite(by) || Math.abs(by) > Number.MAX_SAFE_INTEGER)
          throw new TypeError(`context.increment needs a number within 2^53, not ${describe(by)}`);
        this.tally.add(nameOf('The name of a counter', counter), by);
      },
    };
  }

  get isFull(): boolean {
    return this.tally.size >= MAX_UNSTAGED_COUNTERS;
  }

  async stage(): Promise<void> {
    for (const batch of this.tally.take()) this.amounts.push(await this.host.stage(JSON.stringify(batch)));
  }
}
