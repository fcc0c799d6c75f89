import { type Argument, Script } from '../redis/script.ts';
import type { StateMemoryBudget } from '../state-store/state-memory-budget.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { ProblemError } from '../support/problem.ts';
import { shareRuns } from '../support/waiting.ts';

const lua = (name: string) => new URL(`lua/${name}.lua`, import.meta.url);
const PRELUDE = ['layout', 'budget', 'guard'].map(lua);
const guarded = (name: string) => new Script(lua(name), ...PRELUDE);
const fenced = (name: string) => new Script(lua(name), ...PRELUDE, lua('fence'));
const forLeader = (name: string) => new Script(lua(name), ...PRELUDE, lua('leader-fence'));

const OPEN = new Script(lua('open'), lua('layout'));
const SCRIPTS = {
  mark: guarded('mark'),
  markUrgent: guarded('mark-urgent'),
  recover: guarded('recover'),
  claim: fenced('claim'),
  claimDirect: fenced('claim-direct'),
  ack: fenced('ack'),
  ackDirect: fenced('ack-direct'),
  recheck: guarded('recheck'),
  barrier: guarded('barrier'),
  draw: guarded('draw'),
  gap: guarded('gap'),
  emptying: guarded('emptying'),
  deleteRights: guarded('delete-rights'),
  withheld: guarded('withheld'),
  noteTruncated: guarded('note-truncated'),
  noteNumericTexts: guarded('note-numeric-texts'),
  noteIndex: guarded('note-index'),
  lead: forLeader('lead'),
  watermark: forLeader('watermark'),
  checkpoint: forLeader('checkpoint'),
  gapRecorded: forLeader('gap-recorded'),
  markAsLeader: forLeader('mark'),
  recordQueued: forLeader('record-queued'),
  repaired: forLeader('repaired'),
  inspect: guarded('inspect'),
  lookUp: guarded('look-up'),
  watch: guarded('watch'),
  failures: guarded('failures'),
  refreshTurn: guarded('refresh-turn'),
  refreshed: guarded('refreshed'),
  push: guarded('push'),
  readPushed: guarded('read-pushed'),
};

export type ScriptName = keyof typeof SCRIPTS;

const ADMITTING_SCRIPTS = new Set<ScriptName>(['mark', 'markAsLeader', 'markUrgent', 'claimDirect', 'push']);
/** A short id takes about this many times its length once it is pending. */
const BYTES_PER_ARGUMENT_CHARACTER = 16;

/** Returns a high estimate of the memory that a script call adds to the map. */
function estimateGrowthBytes(name: ScriptName, args: readonly Argument[]): number {
  if (!ADMITTING_SCRIPTS.has(name)) return 0;
  const length = args.reduce<number>((sum, arg) => sum + (typeof arg === 'number' ? 0 : arg.length), 0);
  return length * BYTES_PER_ARGUMENT_CHARACTER;
}

/** In the order that layout.lua names them. */
const KEY_NAMES =
  'meta requests live scan claimed resting direct recheck failed reasons documents stamps stamp-ages withheld settled announced checkpoint urgent lease';

const keysOf = (store: StateStore, tag: string) => KEY_NAMES.split(' ').map((name) => store.key(tag, name));

export async function removeMap(store: StateStore, tag: string): Promise<void> {
  await store.use((redis) => redis.unlink(keysOf(store, tag)));
}

/** The caller's lease is gone, or the map was rebuilt since the caller recovered it. */
export class Fenced extends Error {}

export interface MapOwner {
  revision: number;
  cap: number;
  /** The river as the registry has it now. Rejects if the river was deleted or has moved past this revision. */
  confirm(): Promise<{ updated: number; paused: boolean }>;
  /** The map is ahead of the river as last `updated`. Unless that is old news, the river must be revised. */
  advanceRevision(updated: number): Promise<void>;
}

/** Runs one partition's scripts, and opens its map whenever one finds it missing, broken or behind. */
export class MapScripts {
  private readonly keys: string[];
  private readonly store: StateStore;
  private readonly tag: string;
  readonly owner: MapOwner;

  constructor(store: StateStore, tag: string, owner: MapOwner) {
    this.store = store;
    this.tag = tag;
    this.owner = owner;
    this.keys = keysOf(store, tag);
  }

  get memoryBudget(): StateMemoryBudget {
    return this.store.memoryBudget;
  }

  get leaseKey(): string {
    return this.keys.at(-1) as string;
  }

  async open({ updated, paused }: { updated: number; paused: boolean }): Promise<void> {
    const args = [this.owner.revision, updated, Number(paused), this.owner.cap];
    if ((await this.store.run(OPEN, this.keys, args)) !== 'ahead') return;
    await this.owner.advanceRevision(updated);
    throw new ProblemError('The river has changed since this sidecar read it', 'Wait a moment.');
  }

  async run<T>(name: ScriptName, args: readonly Argument[] = []): Promise<T> {
    const budgetBytes = await this.memoryBudget.getMapBudget(estimateGrowthBytes(name, args));
    const attempt = () =>
      this.store.run(SCRIPTS[name], this.keys, [this.owner.revision, ...args, budgetBytes]);
    let reply = await attempt();
    if (reply === 'unopened') {
      await this.reopen();
      reply = await attempt();
    }
    if (reply === 'fenced') throw new Fenced('the lease was lost');
    if (reply === 'unopened') {
      throw new ProblemError(
        'The change map vanishes from Redis as soon as it is made',
        'Give the state store more memory, or set its maxmemory-policy to noeviction.',
      );
    }
    return (typeof reply === 'string' ? JSON.parse(reply) : reply) as T;
  }

  remove(): Promise<void> {
    return removeMap(this.store, this.tag);
  }

  private readonly reopen = shareRuns(async () => this.open(await this.owner.confirm()));
}
