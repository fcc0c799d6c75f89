import type { Logger } from 'pino';
import type { ReconcileCause } from '../change-map/gap-cause.ts';
import { hasOpenGap, type MapState } from '../change-map/map-state.ts';
import type { Repairs } from '../change-map/repairs.ts';
import type { Counters } from '../counters/counters.ts';
import type { NewEvent } from '../history/event.ts';
import { plural } from '../support/plural.ts';
import type { Checkpoint } from './checkpoint.ts';
import type { PassResult } from './pass.ts';

const REASONS: Record<ReconcileCause, string> = {
  takeover: 'the new listener could not show that it had heard every change',
  reconnect: "the grid's feed was interrupted",
  emptied: 'the grid was emptied',
  topology: "the grid's members or slots changed",
  hash: 'the hash changed, and Redis did not say which field',
  overflow: 'changes came faster than they could be stored',
  state: "the river's state in Redis was new or lost",
  revision: 'the river document changed',
  index: 'the index was new or replaced',
  withheld: 'entries were gone whose deletes nothing had announced',
  request: 'someone asked for it',
  flush: '_flush needed a comparison',
  load: 'it was the first load',
  schedule: 'the schedule called for it',
  recheck: 'requests that got no answer may have landed late',
  hold: 'held deletes were due to be counted again',
};

export interface ReconcileLogParts {
  counters: Pick<Counters, 'increment'>;
  repairs: Repairs;
  /** Adds to the river's history. */
  record(event: NewEvent): void;
  log: Logger;
}

/** Tells the counters, the history and the log of one target's gaps, reconciles and holds. */
export class ReconcileLog {
  private lastGap = 0;
  private readonly parts: ReconcileLogParts;

  constructor(parts: ReconcileLogParts) {
    this.parts = parts;
  }

  /** A river that has never been loaded has nothing to miss. */
  noteGaps(states: MapState[]): void {
    const recorded = Math.max(this.lastGap, states[0]?.recordedGap ?? 0);
    const open = states.filter((state) => hasOpenGap(state) && state.gap > recorded);
    this.lastGap = Math.max(recorded, ...open.map(({ gap }) => gap));
    const cause = open[0]?.gapCause;
    if (!cause || (cause !== 'state' && open[0]?.repaired === 0)) return;
    this.parts.record({ kind: 'gap', cause, message: `A reconcile is owed, because ${REASONS[cause]}` });
    // If this fails, the next leader merely records the gap again.
    this.parts.repairs.noteGapRecorded(this.lastGap).catch(() => {});
  }

  noteEnd({ cause, atStart, isResumed }: Checkpoint, result: PassResult, wasOwed: boolean): void {
    const { counters, record, log } = this.parts;
    const { heldDeletes, keys, foundLoss } = result;
    const heldBefore = atStart[0]?.heldDeletes ?? 0;
    counters.increment(`reconciles.${cause}`);
    counters.increment(
      wasOwed ? `gaps.${atStart.find(hasOpenGap)?.gapCause ?? 'withheld'}` : 'scheduledChecks',
    );
    if (foundLoss) counters.increment('losses');
    const how = isResumed ? ', and went on from a checkpoint' : '';
    record({
      kind: 'reconcile',
      cause,
      message: `A reconcile ended. It ran because ${REASONS[cause]}${how}`,
    });
    if (heldDeletes > heldBefore)
      record({ kind: 'hold', message: `The brake holds ${plural(heldDeletes, 'delete')}` });
    else if (heldDeletes === 0 && heldBefore > 0)
      record({ kind: 'hold', message: 'The brake holds no deletes any more' });
    log[cause === 'load' || heldDeletes > heldBefore ? 'info' : 'debug'](
      { cause, keys, heldDeletes },
      'reconciled',
    );
  }
}
