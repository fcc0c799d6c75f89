import type { Job, Worker } from 'bullmq';
import { pause } from '../../support/waiting.ts';
import type { JobQueues, Message } from './job-queues.ts';

/** A dead worker's messages are taken over after this and up to two checks. Losing a lock costs only repeated work. */
const LOCK_MS = 5000;
const STALLED_CHECK_MS = 1000;
const PAUSE_AFTER_ERROR_MS = 2000;
const HAND_BACK_MS = 300;
const ABOUT_A_LOST_LOCK = /could not renew lock|Missing lock|Lock mismatch|Missing key|is not in the/;

export interface ConsumerSettings {
  queue: 'masters' | 'items';
  concurrency: number;
  /** `again` puts the message back without using up an attempt. */
  handle(message: Job<Message>): Promise<'done' | 'again'>;
  onError(error: Error): void;
}

/** A BullMQ worker that pauses while Redis refuses its commands, and stops without finishing its work. */
export class Consumer {
  private readonly worker: Worker<Message>;
  private readonly underWay = new Set<Promise<void>>();
  private resumeTimer: NodeJS.Timeout | undefined;
  private closing = false;
  private readonly queues: JobQueues;
  private readonly settings: ConsumerSettings;

  constructor(queues: JobQueues, settings: ConsumerSettings) {
    this.queues = queues;
    this.settings = settings;
    const process = (message: Job<Message>) => {
      const processing = this.process(message).finally(() => this.underWay.delete(processing));
      this.underWay.add(processing);
      return processing;
    };
    this.worker = new queues.bullMq.Worker(queues[settings.queue].name, process, {
      ...queues.options,
      concurrency: settings.concurrency,
      lockDuration: LOCK_MS,
      stalledInterval: STALLED_CHECK_MS,
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: PAUSE_AFTER_ERROR_MS,
    });
    this.worker.on('error', (error) => this.pauseAfter(error));
  }

  /** The handlers must have been told to stop. What is not handed back in time is taken over as from a dead worker. */
  async close(): Promise<void> {
    this.closing = true;
    clearTimeout(this.resumeTimer);
    await this.worker.pause(true);
    await Promise.race([Promise.allSettled(this.underWay), pause(HAND_BACK_MS)]);
    this.worker.close(true).catch(() => {});
  }

  private async process(message: Job<Message>): Promise<void> {
    if ((await this.settings.handle(message)) === 'done') return;
    await message.moveToDelayed(Date.now() + (this.closing ? 0 : PAUSE_AFTER_ERROR_MS), message.token);
    throw new this.queues.bullMq.DelayedError();
  }

  /** BullMQ repeats a refused command at once, without end. */
  private pauseAfter(error: Error): void {
    if (this.closing || this.resumeTimer || ABOUT_A_LOST_LOCK.test(error.message)) return;
    this.settings.onError(error);
    void this.worker.pause(true);
    this.resumeTimer = setTimeout(() => {
      this.resumeTimer = undefined;
      void this.worker.resume();
    }, PAUSE_AFTER_ERROR_MS);
  }
}
