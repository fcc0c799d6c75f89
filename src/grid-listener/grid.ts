import type { z } from 'zod';
import type { Op } from '../change-map/change.ts';
import type { GapCause } from '../change-map/gap-cause.ts';
import type { Reading } from '../document/entry.ts';
import type { RelatedKey } from '../document/lookup/related-key.ts';
import type { RedisEndpoint } from '../redis/endpoint.ts';
import type { Problem } from '../support/problem.ts';
import type { ReadBudget } from '../support/read-budget.ts';
import type { Reveal } from '../support/secrets.ts';
import type { Shared } from '../support/shared.ts';

export type { Op };

/** Why a feed that is still alive may have missed events. `emptied`: a `FLUSHALL`, truncate or clear. `hash`: some field of it changed. */
export type FeedGap = Extract<GapCause, 'emptied' | 'topology' | 'hash'>;

/** How long a feed without a barrier gives events to arrive. */
export const EVENTS_UNDER_WAY_MS = 200;

export interface FeedHandler {
  /**
   * A hint that an entry changed. `delete` and `unknown` let its document go past the brake, so a feed must not
   * say `delete` for the entries of a cache that was cleared, nor `unknown` unless it has a barrier.
   */
  changed(id: string, op: Op): void;
  /** A key of `GridContext.relatedKeys` changed, of whatever type. */
  relatedChanged?(key: string): void;
  gap(cause: FeedGap): void;
  /** The feed is dead, or its cache was destroyed. Called at most once and never after `close`. */
  lost(error: Error): void;
  /** This feed hears other primaries than the one before it, so recent reads may have come from a deposed one. */
  failedOver?(): void;
}

export interface Feed {
  /** How changes arrive, for status: `tracking`, `keyspace`, `subkeys`, `events` or `scan`. */
  readonly name: string;
  /** The grid may be emptied without its noticing. */
  readonly missesEmptyings?: boolean | undefined;
  /** Where a grid fails over: the primaries that it hears, in a form that is the same on every sidecar. */
  readonly topology?: string;
  /**
   * Resolves once the handler has been told of every change made before the call, and rejects if the feed
   * dies first. A feed that cannot promise this has none, and `_flush` pays for a reconcile instead.
   */
  barrier?(): Promise<void>;
  /** Why the feed has no barrier, if the user can change that. Status and the doctor show it as a warning. */
  readonly barrierProblem?: Problem | undefined;
  /** For a feed without a barrier: gives the events under way time to arrive, and promises nothing. */
  catchUp?(): Promise<void>;
  /** For a feed without a barrier: reports now an emptying that it would otherwise find a little later. */
  reportEmptyings?(): Promise<void>;
  close(): void;
}

/**
 * Lets another process go on with a scan. A scan starts at `position`, and before it yields a page it moves
 * `position` as far as the ids yielded, that page included, allow. Given a position that no longer fits the grid, it
 * starts from the beginning.
 */
export interface ScanCursor {
  position?: string;
}

/**
 * A source of entries, by id (the key as text). It connects when first used and again after a failure.
 * An outage is a rejection, within about 8 s and preferably a ProblemError; callers retry.
 */
export interface Grid {
  /** Resolves once the feed is known to work. A feed that dies, even in silence, says so within 10 s. */
  subscribe(handler: FeedHandler): Promise<Feed>;
  /** Every id that exists throughout the scan, in pages of bounded size. An id may come twice. */
  scan(cursor?: ScanCursor): AsyncIterable<string[]>;
  /** One reading for each id, in any order, in chunks of a few megabytes at most. */
  read(ids: string[], budget?: ReadBudget): AsyncIterable<Reading[]>;
  /** Whether `read` reserves each chunk in `budget` before it fetches the values. Other grids get no `budget`. */
  readonly reservesChunks?: boolean | undefined;
  /** For a grid where a lookup reads more than entries: other keys, other types, or one member. */
  readRelated?(wanted: RelatedKey[]): AsyncIterable<Reading[]>;
  /** Whether the id is within the river's key patterns. Documents with other ids are never touched. */
  covers(id: string): boolean;
  close(): Promise<void>;
}

export interface GridContext {
  reveal: Reveal;
  /** The sidecar's `--redis`: the default grid of a Redis river. */
  defaultRedis: RedisEndpoint;
  namespace: string;
  /** Lets grids on one server share connections. */
  connections?: Shared;
  /** Globs of the keys that lookups read, for a grid whose feed would otherwise hear the river's keys alone. */
  relatedKeys?: string[];
}

/** One value of a river's `type`: its section of the river document, and how to open it. */
export interface GridType<Settings extends z.ZodType = z.ZodType> {
  settings: Settings;
  /** The setting that names its cache or map, if it has several. A lookup's `from` stands in for it. */
  cacheSetting?: string;
  /** Does no I/O. */
  open(settings: z.output<Settings>, context: GridContext): Grid;
  /** The settings that say which entries are meant, without credentials. Another identity is another source. */
  identity(settings: z.output<Settings>): unknown;
}
