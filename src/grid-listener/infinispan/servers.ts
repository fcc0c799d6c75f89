import type { Reveal } from '../../support/secrets.ts';
import { unlessAborted } from '../../support/waiting.ts';
import { type Address, addressText, SharedLink } from '../cluster-link.ts';
import type { Connection, Timeouts } from './connection.ts';
import { dial, dialAny } from './dial.ts';
import type { InfinispanSettings } from './settings.ts';
import { primaryOf } from './topology.ts';

const MEMBER_TIMEOUT_MS = 1000;
const MEMBER_RETRY_MS = 30_000;

interface Member {
  link: SharedLink<Connection>;
  /** The latest attempt to connect, and when it began. */
  attempt?: { at: number; outcome: Promise<unknown> };
}

/**
 * The connections for reading. Any server answers for any key, but a backup owner answers from its own copy,
 * which an event can overtake; so a key goes to its primary owner if the sidecar can reach that.
 */
export class Servers {
  readonly entry: SharedLink<Connection>;
  private readonly members = new Map<string, Member>();
  private closed = false;
  private readonly settings: InfinispanSettings;
  private readonly reveal: Reveal;
  private readonly timeouts: Timeouts;

  constructor(settings: InfinispanSettings, reveal: Reveal, timeouts: Timeouts) {
    this.settings = settings;
    this.reveal = reveal;
    this.timeouts = timeouts;
    this.entry = new SharedLink(() => dialAny(settings, reveal, timeouts));
  }

  async ownerOf(storedKey: Buffer, entry: Connection): Promise<Connection> {
    const primary = entry.topology && primaryOf(entry.topology, storedKey);
    if (!primary || this.closed || addressText(primary) === addressText(entry.address)) return entry;
    return (await this.reach(primary)) ?? entry;
  }

  close(): void {
    this.closed = true;
    this.entry.close();
    for (const { link } of this.members.values()) link.close();
  }

  /** Members often announce addresses that work only inside their own network, so reads wait little for them. */
  private async reach(address: Address): Promise<Connection | undefined> {
    const member = this.members.get(addressText(address)) ?? {
      link: new SharedLink(() => dial(address, this.settings, this.reveal, this.timeouts)),
    };
    this.members.set(addressText(address), member);
    if (member.link.live) return member.link.live;
    if (!member.attempt || performance.now() - member.attempt.at > MEMBER_RETRY_MS) {
      const dialing = unlessAborted(member.link.get(), AbortSignal.timeout(MEMBER_TIMEOUT_MS));
      member.attempt = { at: performance.now(), outcome: dialing.catch(() => undefined) };
    }
    await member.attempt.outcome;
    return member.link.live;
  }
}
