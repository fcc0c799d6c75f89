import { messageOf } from '../support/problem.ts';
import { TimeSlice } from '../support/time-slice.ts';
import { decode } from './decode.ts';
import type { Draft } from './draft.ts';
import {
  MAX_ID_BYTES,
  MAX_VALUE_BYTES,
  type Outcome,
  type Reading,
  type Render,
  type Value,
} from './entry.ts';
import { describe, type Fields, isFields, Unwritable } from './fields.ts';
import type { Compression } from './formats/compression.ts';
import type { Format } from './formats/formats.ts';
import type { Meter } from './formats/tree.ts';
import { type KeyMapping, SAME_AS_KEY } from './key-mapping.ts';
import { compilePipeline, mostAtOnce, type PipelineContext } from './pipeline.ts';
import { isPlainJsonObject } from './plain-json.ts';
import { compileQuery } from './query/compile.ts';
import { compileRouting } from './routing.ts';
import type { Step } from './settings.ts';
import { sourceFromBytes, sourceFromFields } from './source.ts';
import { checkExpansion, decodeByModule, TooMuchAtOnce, unpackAll } from './unpack-readings.ts';
import type { UserCodeRunner } from './user-code.ts';

export interface RenderSettings extends PipelineContext {
  format: Format | { module: string };
  compression?: Compression | undefined;
  query: string;
  pipeline: Step[];
  ids?: KeyMapping;
  routing?: string;
}

/** Compiles what turns a river's entries into one target's documents. */
export function createRender(settings: RenderSettings, userCode: UserCodeRunner): Render {
  const { compression, preset, ids = SAME_AS_KEY } = settings;
  const [format, decoder] =
    typeof settings.format === 'string' ? [settings.format] : (['json', settings.format] as const);
  const runDecoder = decoder && userCode.runnerFor(decoder);
  const query = compileQuery(settings.query);
  const stages = compilePipeline(settings.pipeline, userCode, settings);
  const routingOf =
    settings.routing === undefined ? undefined : compileRouting(settings.routing, settings.keys);
  const needsNumbers = query.readsValue || stages.length > 0 || routingOf !== undefined;
  const numbers = stages.length > 0 ? 'withNaN' : needsNumbers ? 'exact' : 'rounded';

  /** Settles a reading at once if it can, and otherwise drafts it for the pipeline. */
  function begin(reading: Reading, meter: Meter): Outcome | Draft {
    const { id } = reading;
    if (reading.state === 'absent')
      return { id, action: 'delete', why: reading.skipped ? 'skipped' : 'absent' };
    // An entry that its key rules out is no failure, whatever it holds.
    if (query.rulesOut(id)) return filtered(id);
    if (reading.state === 'unreadable')
      return { id, action: 'fail', reason: reading.reason, mayPass: reading.mayPass };
    const { value } = reading;
    const isJson = value.kind === 'json' || (value.kind === 'bytes' && format === 'json');
    try {
      if (
        isJson &&
        !needsNumbers &&
        value.bytes.length <= MAX_VALUE_BYTES &&
        isPlainJsonObject(value.bytes)
      ) {
        checkId(id, ids);
        return { id, action: 'index', source: value.bytes };
      }
      const decoded = decode(value, { format, preset }, { numbers, meter });
      const text = value.kind === 'bytes' && format === 'text' ? (decoded as Fields).value : undefined;
      if (query.readsValue && !query.matches(id, decoded, text)) return filtered(id);
      checkId(id, ids);
      if (!isFields(decoded)) throw new Error(notAnObject(decoded, value));
      if (stages.length > 0) return { id, fields: decoded, failure: undefined, joinedSize: 0 };
      const source = isJson ? sourceFromBytes(value.bytes, decoded) : sourceFromFields(decoded);
      return { id, action: 'index', source, routing: routingOf?.(decoded, id) };
    } catch (error) {
      return { id, action: 'fail', reason: messageOf(error) };
    }
  }

  function notAnObject(decoded: unknown, { kind }: Value): string {
    const what = typeof decoded === 'string' ? 'a string' : describe(decoded);
    if (decoded instanceof Unwritable) return `The value is ${what}`;
    if (kind === 'bytes' && format !== 'json') return `The value is ${what}, not a map or an object`;
    const fix = kind === 'bytes' ? '. To index it as text, set "format" to "text"' : '';
    return `The value is ${what}, not a JSON object${fix}`;
  }

  function finish(draft: Draft): Outcome {
    const { id, fields, failure, mayPass, isDeferred, outage, related, results, lacksResult } = draft;
    const about = { id, related, results, lacksResult };
    if (failure !== undefined)
      return { ...about, action: 'fail', reason: failure, mayPass, isDeferred, outage };
    if (!fields) return { ...about, action: 'delete', why: draft.lacksRequired ? 'unjoined' : 'filtered' };
    try {
      const source = sourceFromFields(fields);
      return { id, action: 'index', source, routing: routingOf?.(fields, id), related, results, lacksResult };
    } catch (error) {
      return { ...about, action: 'fail', reason: messageOf(error) };
    }
  }

  const render: Render = async (stored) => {
    const slice = new TimeSlice();
    let readings = compression ? await unpackAll(stored, compression, slice) : stored;
    if (runDecoder) readings = await decodeByModule(readings, decoder.module, runDecoder);
    if (readings.some(isLarge)) await slice.next();
    const meter = { bytes: 0 };
    const begun = await slice.map(readings, (reading) => {
      checkExpansion(meter, readings);
      return begin(reading, meter);
    });
    if (stages.length === 0) return begun as Outcome[];
    const drafts = begun.filter((item) => 'fields' in item);
    for (const stage of stages) await stage(drafts, slice);
    return slice.map(begun, (item) => ('fields' in item ? finish(item) : item));
  };
  render.mostAtOnce = mostAtOnce(settings.pipeline);
  return render;
}

/** Such a value alone can outlast a time slice, so it waits for one of its own. */
const isLarge = (reading: Reading) =>
  reading.state === 'present' && reading.value.kind !== 'hash' && reading.value.bytes.length > 256 * 1024;

/** The outcomes in order, of as many readings at a time as fit in memory. */
export async function* renderInParts(render: Render, readings: Reading[]): AsyncGenerator<Outcome[]> {
  for (let at = 0, size = render.mostAtOnce ?? readings.length; at < readings.length;) {
    const part = readings.slice(at, at + size);
    const outcomes = await render(part).catch((error) =>
      error instanceof TooMuchAtOnce ? undefined : Promise.reject(error),
    );
    if (outcomes) {
      at += size;
      yield outcomes;
    } else size = Math.ceil(part.length / 2);
  }
}

function filtered(id: string): Outcome {
  return { id, action: 'delete', why: 'filtered' };
}

function checkId(key: string, ids: KeyMapping): void {
  const id = ids.nameOf(key);
  const what = ids === SAME_AS_KEY ? 'The key' : 'What index.id makes of the key';
  if (id === '') throw new Error(`${what} is empty, and a document needs an id`);
  // A UTF-16 unit takes at most three bytes, so most keys need no counting.
  if (id.length * 3 > MAX_ID_BYTES && Buffer.byteLength(id) > MAX_ID_BYTES)
    throw new Error(
      `${what} has ${Buffer.byteLength(id)} bytes, and a document's id may have at most ${MAX_ID_BYTES}`,
    );
}
