import type { Redis } from 'ioredis';
import type { RedisLink } from '../../redis/link.ts';
import type { Primary } from '../../redis/topology.ts';
import type { Op } from '../grid.ts';
import type { Probe } from './probe.ts';

/** Hears which fields of one hash change. */
export interface FieldListener {
  hash: string;
  heard(name: Buffer, op: Op): void;
}

/** One primary's part of a feed. */
export interface Subscription {
  link: RedisLink;
  namespace: string;
  primary: Primary;
  subscriber: Redis;
  /** Returns a command connection to the primary, which closes with the feed. */
  connect(): Promise<Redis>;
  /** None starts with another, and one covers the probe. */
  prefixes: string[];
  needsCollections: boolean | undefined;
  probe: Probe;
  fields: FieldListener | undefined;
  needsSubkeys?: boolean;
  /** `event` is a keyspace notification's. */
  heard(key: Buffer, op: Op, event?: string): void;
  /** Some database of the primary was flushed. */
  onFlushReport(): void;
  /** The river's source was certainly cleared. */
  emptied(): void;
  /** Says that an answer to a PING does not show that every earlier change was heard. */
  distrustBarrier(): void;
}

/** The server is reachable, but will not send this kind of event. */
export class FeedRefused extends Error {}

/** Subscribes and proves that events arrive. It may return a check to run at every heartbeat and barrier. */
export type Subscribe = (subscription: Subscription) => Promise<(() => Promise<void>) | undefined>;
