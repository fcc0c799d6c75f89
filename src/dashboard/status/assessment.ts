import type { Polled } from '../api/polling.ts';
import type { RiverStatus } from '../api/replies.ts';
import { count, duration, plural } from '../format.ts';
import type { Tone } from '../tone.ts';

/** A change that has waited this long means that search is behind. */
export const BEHIND_MS = 5000;
/** An answer this old no longer says how things are. */
const STALE_MS = 8000;
const OLD_SCAN_MS = 60_000;

export interface Assessment {
  tone: Exclude<Tone, 'idle'>;
  headline: string;
  detail: string;
}

export interface Outage extends Omit<Assessment, 'tone'> {
  /** The statuses on the page are no longer being updated. */
  isLost: boolean;
}

const isBehind = ({ state, lagMs }: RiverStatus) =>
  state === 'blocked' || state === 'paused' || lagMs >= BEHIND_MS;

/** The scheduled check runs on an index that is believed right. */
const isRepairing = ({ state, progress }: RiverStatus) =>
  ['starting', 'loading', 'reconciling'].includes(state) && !progress?.routine;

/** A busy river always has some changes on their way, but none that a reconcile or a takeover found. */
const hasBacklog = ({ pending, found, lagMs }: RiverStatus) =>
  pending >= 1000 || found >= 100 || (pending >= 100 && lagMs >= 1000);

const isCatchingUp = (river: RiverStatus) => isRepairing(river) || hasBacklog(river);

const scanTone = (ageMs: number) => (ageMs < OLD_SCAN_MS ? 'good' : 'warn');

/** Each index of a river that has failures, since one entry may fail in several. */
export const failingTargets = ({ targets }: Pick<RiverStatus, 'targets'>) =>
  targets.filter(({ failures }) => failures > 0);

/** A river's state in a word. `trusted` is false while its status may no longer be true. */
export function standingOf(river: RiverStatus, trusted: boolean): { tone: Tone; label: string } {
  if (!trusted && river.state !== 'blocked' && river.state !== 'paused')
    return { tone: 'idle', label: 'unknown' };
  if (river.state === 'paused') return { tone: 'warn', label: 'paused' };
  if (river.state === 'blocked') return { tone: 'bad', label: 'blocked' };
  if (isBehind(river)) return { tone: 'bad', label: 'behind' };
  if (isCatchingUp(river)) return { tone: 'busy', label: isRepairing(river) ? river.state : 'catching up' };
  if (typeof river.scanAgeMs === 'number')
    return { tone: scanTone(river.scanAgeMs), label: `scanned ${duration(river.scanAgeMs)} ago` };
  return { tone: 'good', label: 'live' };
}

/** Why the statuses cannot be believed, if so. `listing` and `readiness` are the polls of `/_river` and `/readyz`. */
export function outageOf(
  listing: Polled<unknown>,
  readiness: Polled<unknown>,
  now: number,
  openedAt: number,
): Outage | undefined {
  const age = now - (listing.at ?? openedAt);
  const isLost = listing.error !== undefined || age > STALE_MS;
  const shown = listing.at && isLost ? ` What is shown below is ${duration(age)} old.` : '';
  if (readiness.error?.status === 503 && (!listing.error || listing.error.status))
    return {
      headline: 'The sidecar cannot reach its servers',
      detail: readiness.error.message + shown,
      isLost,
    };
  if (!isLost) return undefined;
  if (listing.error?.status)
    return { headline: 'The status cannot be read', detail: listing.error.message + shown, isLost };
  if (!listing.error && !readiness.error && readiness.at !== undefined && now - readiness.at <= STALE_MS)
    return {
      headline: 'The status is late',
      detail: `The sidecar answers, but is slow to give the rivers' status.${shown}`,
      isLost,
    };
  return {
    headline: 'The sidecar cannot be reached',
    detail: `Whether search is behind is not known. Check the sidecar's process and the network, or open another sidecar of the group.${shown}`,
    isLost,
  };
}

/** The answer to "is search behind?" for some rivers. */
export function verdictOf(rivers: RiverStatus[]): Assessment {
  const where = (some: RiverStatus[]) =>
    some.length === 1 ? some[0]?.name : `${count(some.length)} of ${count(rivers.length)} rivers`;
  const behind = rivers.filter(isBehind);
  if (behind.length > 0) {
    const lagMs = Math.max(...behind.map((river) => river.lagMs));
    const detail =
      lagMs > 0
        ? `The oldest change has waited ${duration(lagMs)}.`
        : 'Changes may not be reaching the index.';
    return { tone: 'bad', headline: `Search is behind on ${where(behind)}`, detail };
  }
  const catchingUp = rivers.filter(isCatchingUp);
  if (catchingUp.length > 0) {
    const pending = catchingUp.reduce((sum, river) => sum + river.pending, 0);
    const detail = catchingUp.some(isRepairing)
      ? 'Documents may be missing or old until the load or reconcile ends.'
      : `${plural(pending, 'change is', 'changes are')} still to be written.`;
    return { tone: 'busy', headline: `Search is catching up on ${where(catchingUp)}`, detail };
  }
  const except = exceptionIn(rivers);
  const scanned = rivers.filter(({ scanAgeMs }) => typeof scanAgeMs === 'number');
  if (scanned.length > 0) {
    const ageMs = Math.max(...scanned.map(({ scanAgeMs }) => scanAgeMs ?? 0));
    return {
      tone: except ? 'warn' : scanTone(ageMs),
      headline: `Search is as of the last scan on ${where(scanned)}${except}`,
      detail: `That ended ${duration(ageMs)} ago. A change reaches search only when a scan reads its key.`,
    };
  }
  const detail = `The longest lag is ${duration(Math.max(...rivers.map(({ lagMs }) => lagMs)))}.`;
  return { tone: except ? 'warn' : 'good', headline: `Search is up to date${except}`, detail };
}

function exceptionIn(rivers: RiverStatus[]): string {
  const failures = rivers.reduce((sum, river) => sum + river.failures, 0);
  if (failures === 0) return '';
  const byRiver = rivers.map(failingTargets);
  return byRiver.some(({ length }) => length > 1)
    ? `, except for failures in ${byRiver.flat().length} indices`
    : `, except for ${plural(failures, 'entry', 'entries')}`;
}

/** Such as "3 failures", or for a river with outputs "3 in shop, 2 in archive". */
export function failuresByIndex(river: Pick<RiverStatus, 'targets' | 'failures'>): string {
  if (river.targets.length === 1) return plural(river.failures, 'failure');
  return failingTargets(river)
    .map(({ failures, index }) => `${count(failures)} in ${index}`)
    .join(', ');
}
