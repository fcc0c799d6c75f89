import { setTimeout as sleep } from 'node:timers/promises';
import { HOT_OWNERS, OWNER_PAIRS, OWNERS, ownerPair, referencesOf, SHOP, TAGS } from './join.js';

const PAIRS = 1000;
const LANES = 4;
// A command that failed may still wait in the socket of a frozen server.
const DOUBT_MS = 15_000;

export const numbered = (count, name) => Array.from({ length: count }, (_, at) => name(at));

// The keys of a pair share a Cluster slot, so that one can be renamed to the other.
const pair = (at) => [`item:{${at}}:a`, `item:{${at}}:b`];
export const COLD_KEYS = numbered(PAIRS, pair).flat();
export const HOT_KEYS = numbered(2 * LANES, (at) => `item:hot:${at}`);
/** For each caller of `_flush`, the keys that it alone writes. */
export const PROBE_GROUPS = numbered(3, (group) => numbered(12, (at) => `item:probe:${group}:${at}`));
export const WORKLOAD_KEYS = [...COLD_KEYS, ...HOT_KEYS];
export const ALL_KEYS = [...WORKLOAD_KEYS, ...PROBE_GROUPS.flat()];
/** The search server refuses it for good, with an error that the river has never heard of. */
export const FAILING_KEY = 'item:failing';
export const KEY_PATTERN = 'item:*';
export const LONGEST_TTL_MS = 400;

/** Random writes to a source. Every value is written once only, and its `n` grows with time. */
export class Workload {
  acknowledged = 0;
  #n = 0;
  #busyUntil = new Map();
  #doubtUntil = new Map();

  constructor(source) {
    this.source = source;
  }

  nextValue = () => {
    this.#n++;
    const references = this.source.readRelated && referencesOf(this.#n);
    return { n: String(this.#n), text: 'é'.repeat(this.#n % 40), ...references };
  };

  /** Whether a write to `key` was, or may have been, under way at any time since `moment`. */
  touchedSince = (key, moment) => this.#busyUntil.get(key) >= moment || this.inDoubtSince(key, moment);

  inDoubtSince = (key, moment) => this.#doubtUntil.get(key) >= moment;

  /** Sets every cold key, as an application that warms its cache does. */
  fill() {
    return this.set(this.source.readRelated ? [...COLD_KEYS, ...OWNERS, SHOP] : COLD_KEYS);
  }

  /** Writes until `signal` aborts. Each key belongs to one lane, so its writes are in order. */
  run(random, signal) {
    const lane = async (number, choices) => {
      while (!signal.aborted) {
        const hot = HOT_KEYS[2 * number + choices.between(0, 1)];
        await (choices.chance(0.2) ? this.remove([hot]) : this.set([hot]));
        const ownOf = (count) => choices.between(0, count / LANES - 1) * LANES + number;
        await this.#changePair(pair, ownOf(PAIRS), choices);
        if (this.source.readRelated && choices.chance(0.1)) await this.#changeRelated(ownOf, choices);
        await sleep(choices.between(0, 60));
      }
    };
    return Promise.all(numbered(LANES, (number) => lane(number, random.fork())));
  }

  set(keys) {
    return this.#write(keys, () => this.source.set(keys.map((key) => [key, this.nextValue()])));
  }

  remove(keys) {
    return this.#write(keys, () => this.source.remove(keys));
  }

  #changeRelated(ownOf, random) {
    const [hot, tags] = [HOT_OWNERS[ownOf(HOT_OWNERS.length)], TAGS[ownOf(TAGS.length)]];
    return random.pick([
      () => this.#changePair(ownerPair, ownOf(OWNER_PAIRS), random),
      () => (random.chance(0.2) ? this.remove([hot]) : this.set([hot])),
      () => this.#write([tags], () => this.source.toggleMember(tags, random.between(0, 2))),
    ])();
  }

  #changePair(pairAt, at, random) {
    const [key, sibling] = random.chance(0.5) ? pairAt(at) : pairAt(at).reverse();
    const { source, nextValue } = this;
    const { keys, write } = random.weighted([
      { weight: 8, keys: [key], write: () => source.set([[key, nextValue()]]) },
      { weight: 4, keys: [key], write: () => source.remove([key]) },
      ...source.otherChanges({ key, sibling, outside: `outside:{${at}}`, nextValue, random }),
    ]);
    return this.#write(keys, write);
  }

  async #write(keys, write) {
    for (const key of keys) this.#busyUntil.set(key, Infinity);
    try {
      await write();
      this.acknowledged += keys.length;
    } catch {
      for (const key of keys) this.#doubtUntil.set(key, performance.now() + DOUBT_MS);
    }
    for (const key of keys) this.#busyUntil.set(key, performance.now());
  }
}
