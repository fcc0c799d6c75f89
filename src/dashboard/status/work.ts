import type { RebuildStatus, RiverStatus } from '../api/replies.ts';
import { count, plural } from '../format.ts';

export interface Work {
  title: string;
  detail: string;
  /** From 0 to 1, if the total is known. */
  share?: number;
  /** Set if the work is a rebuild. */
  rebuildKind?: RebuildStatus['kind'];
}

/** A grid cannot say how many of its keys match, so a first load has no total. A reindex goes by the old index. */
function measure(
  { progress, pending }: RiverStatus | RebuildStatus,
  expected = 0,
): Pick<Work, 'detail' | 'share'> {
  const waiting = `${count(pending)} pending`;
  if (!progress) return { detail: waiting };
  if (progress.firstLoad && expected > 0 && progress.scanned <= expected)
    return {
      detail: `${count(progress.scanned)} of about ${plural(expected, 'key')} read, ${waiting}`,
      share: progress.scanned / expected,
    };
  const { compared, documents, scanned, firstLoad, cause, resumed } = progress;
  const done =
    scanned > 0 || documents === 0
      ? `${plural(scanned, 'key')} read`
      : `${count(compared)} of ${plural(documents, 'document')} compared`;
  const share =
    firstLoad || documents === 0 ? undefined : Math.min(1, (compared + scanned) / (2 * documents));
  const details = [`${done}, ${waiting}`, !firstLoad && cause && `cause: ${cause}`, resumed && 'resumed'];
  return { detail: details.filter(Boolean).join(' · '), share };
}

/** The load, reconcile and rebuild that a river is busy with. One that has a problem is a concern instead. */
export function workOf(river: RiverStatus): Work[] {
  const { state, progress, rebuild } = river;
  const work: Work[] = [];
  if (state === 'loading') work.push({ title: 'First load', ...measure(river) });
  if (state === 'reconciling')
    work.push({ title: progress?.routine ? 'Scheduled check' : 'Reconcile', ...measure(river) });
  if (rebuild && !rebuild.problem)
    work.push({
      title: rebuild.kind === 'reindex' ? 'Reindex' : 'Rollback',
      rebuildKind: rebuild.kind,
      ...measure(rebuild, rebuild.expected ?? 0),
    });
  return work;
}
