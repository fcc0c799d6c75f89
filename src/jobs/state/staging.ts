import { randomUUID } from 'node:crypto';
import { type JobRecord, Superseded, stagingLost } from './job-record.ts';
import { recordScript } from './keys.ts';

const STAGE = recordScript(new URL('stage.lua', import.meta.url));

export interface ChunkRange {
  chunk: string;
  start: number;
  /** Exclusive. */
  end: number;
}

/** The bytes that a job's items hand on. A chunk means nothing until a committed item names it. */
export class Staging {
  private readonly job: JobRecord;

  constructor(job: JobRecord) {
    this.job = job;
  }

  keyOf(chunk: string): string {
    return this.job.part(`chunk:${chunk}`);
  }

  async put(bytes: Buffer | string): Promise<string> {
    const { job } = this;
    const chunk = randomUUID();
    if (!(await job.store.run(STAGE, [job.key, job.part('chunks'), this.keyOf(chunk)], [bytes])))
      throw new Superseded();
    return chunk;
  }

  async text(chunk: string): Promise<string> {
    const text = await this.job.store.use((redis) => redis.get(this.keyOf(chunk)));
    if (text === null) throw stagingLost();
    return text;
  }

  async assertPresent(chunks: string[]): Promise<void> {
    const keys = chunks.map((chunk) => this.keyOf(chunk));
    if (keys.length > 0 && (await this.job.store.use((redis) => redis.exists(keys))) < keys.length)
      throw stagingLost();
  }

  /** The ranges' bytes, end to end. */
  async read(ranges: ChunkRange[]): Promise<Buffer> {
    const parts = await this.job.store.use((redis) =>
      Promise.all(
        ranges.map(({ chunk, start, end }) => redis.getrangeBuffer(this.keyOf(chunk), start, end - 1)),
      ),
    );
    if (ranges.some(({ start, end }, at) => parts[at]?.length !== end - start)) throw stagingLost();
    return Buffer.concat(parts);
  }

  /** A chunk leaves the set after its key has gone, so that whoever follows a crash finds the rest. */
  remove(): Promise<void> {
    const set = this.job.part('chunks');
    return this.job.store.use(async (redis) => {
      for (;;) {
        const keys = await redis.srandmember(set, 500);
        if (keys.length === 0) return;
        await redis.unlink(keys);
        await redis.srem(set, keys);
      }
    });
  }
}
