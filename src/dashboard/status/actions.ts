import { call, type Method, riverPath } from '../api/client.ts';
import type {
  JobOverview,
  JobStatus,
  Problem,
  RebuildStatus,
  RetryReply,
  RiverStatus,
} from '../api/replies.ts';
import { plural } from '../format.ts';
import { editDraft, forgetKept } from '../kept.ts';
import { OVERVIEW_LINK } from '../location.ts';
import type { Tone } from '../tone.ts';

const PATIENCE_MS = 60_000;

export interface Question {
  title: string;
  text: string;
  /** The label of the button that confirms. */
  yes: string;
}

export interface Action {
  label: string;
  primary?: boolean;
  /** Asked first, if the action cannot be undone. */
  question?: Question;
  /** Makes the call, and says what was done. */
  send(): Promise<string | [Tone, string]>;
}

export const act = <Reply>(method: Method, path: string, body?: string) =>
  call<Reply>(method, path, { body, signal: AbortSignal.timeout(PATIENCE_MS) });

export const rebuildQuestion = (name: string): Question => ({
  title: `Rebuild the index of ${name}?`,
  text: 'A new index is filled beside the present one, which takes as long as a first load and as much disk again. Search moves to it once it has caught up, and the old index is kept for a rollback.',
  yes: 'Rebuild',
});

function sender<Reply>(method: Method, path: string, describe: (reply: Reply) => string): Action['send'] {
  return async () => describe(await act<Reply>(method, path));
}

/** What each button asks of the sidecar. */
export const actions = {
  pause: ({ name }: RiverStatus): Action => ({
    label: 'Pause',
    send: sender('POST', riverPath(name, '_pause'), () => `${name} is paused.`),
  }),
  resume: ({ name }: RiverStatus): Action => ({
    label: 'Resume',
    primary: true,
    send: sender('POST', riverPath(name, '_resume'), () => `${name} is resumed.`),
  }),
  retry: ({ name }: RiverStatus): Action => ({
    label: 'Retry failures',
    send: sender<RetryReply>(
      'POST',
      riverPath(name, '_failures/_retry'),
      ({ retried }) => `Trying ${plural(retried, 'failure')} of ${name} again.`,
    ),
  }),
  repair: ({ name }: RiverStatus): Action => ({
    label: 'Repair',
    primary: true,
    send: sender('POST', riverPath(name, '_reconcile'), () => `A reconcile of ${name} has started.`),
  }),
  release: ({ name, heldDeletes, targets }: RiverStatus): Action => ({
    label: 'Release deletes…',
    primary: true,
    question: {
      title: `Delete ${plural(heldDeletes, 'document')} from search?`,
      text: `Every document of ${targets.map(({ index }) => index).join(', ')} whose entry is not in the grid now will be deleted. If the grid lost its data by accident, restore it instead: the hold then ends by itself.`,
      yes: 'Delete documents',
    },
    send: sender(
      'POST',
      riverPath(name, '_reconcile?allow_deletes=true'),
      () => `The held deletes of ${name} are released.`,
    ),
  }),
  forceSwap: ({ name }: RiverStatus, { revision }: RebuildStatus, { cause }: Problem): Action => ({
    label: 'Swap anyway…',
    question: {
      title: `Swap in the new index of ${name}?`,
      text: `${cause}. Search will lose what the new index lacks. The old index is kept for a rollback.`,
      yes: 'Swap anyway',
    },
    send: sender('POST', riverPath(name, `_swap?revision=${revision}`), () => `${name} is being swapped.`),
  }),
  rebuild: ({ name }: RiverStatus): Action => ({
    label: 'Rebuild…',
    question: rebuildQuestion(name),
    send: sender('POST', riverPath(name, '_reindex'), () => `A rebuild of ${name} has started.`),
  }),
  rollBack: ({ name }: RiverStatus): Action => ({
    label: 'Roll back…',
    question: {
      title: `Roll ${name} back?`,
      text: 'The index that search used before the last swap catches up, and search moves back to it, with its river document. The present index is kept, so another rollback goes forward again.',
      yes: 'Roll back',
    },
    send: sender('POST', riverPath(name, '_rollback'), () => `A rollback of ${name} has started.`),
  }),
  remove: ({ name, type, rebuild, previous }: RiverStatus): Action => ({
    label: 'Delete…',
    question: {
      title: `Delete the river ${name}?`,
      text: [
        'Its index stays, and is no longer kept in step. Its document, its history and any stored vectors go.',
        type === 'push' && 'So do pushed changes that still wait.',
        rebuild?.kind === 'reindex' && 'The index that is being built is deleted.',
        previous > 0 && 'The indices kept for a rollback stay too, until you delete them.',
      ]
        .filter(Boolean)
        .join(' '),
      yes: 'Delete river',
    },
    async send() {
      await act('DELETE', `_river/${encodeURIComponent(name)}`);
      forgetKept(editDraft(name));
      location.hash = OVERVIEW_LINK;
      return `${name} is deleted. Its index is still there.`;
    },
  }),
  cancelRebuild: ({ name }: RiverStatus, kind: RebuildStatus['kind']): Action => ({
    label: `Cancel ${kind}…`,
    question: {
      title: `Cancel the ${kind} of ${name}?`,
      text: `Search keeps its present index.${kind === 'reindex' ? ' The new index is deleted.' : ''}`,
      yes: `Cancel ${kind}`,
    },
    send: sender('DELETE', riverPath(name, '_reindex'), () => `The ${kind} of ${name} is cancelled.`),
  }),
  cancelJob: ({ id }: JobOverview): Action => ({
    label: 'Cancel job…',
    question: { title: `Cancel job ${id}?`, text: 'The work done so far is discarded.', yes: 'Cancel job' },
    send: sender<JobStatus>('DELETE', `_jobs/${id}`, ({ state }) => `Job ${id} is ${state}.`),
  }),
};
