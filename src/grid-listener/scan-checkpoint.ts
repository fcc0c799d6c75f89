import { createHash } from 'node:crypto';
import type { ScanCursor } from './grid.ts';

/** Raise it when a grid changes the meaning of its progress. */
const FORMAT = 1;

/**
 * Keeps a grid's progress in a cursor, behind a checksum of that progress and of the `layout` in which it has a meaning.
 * So a grid only ever reads text that it wrote itself, for the same layout.
 */
export class ScanCheckpoint {
  /** Undefined if the cursor had no position, or one that does not fit. */
  readonly resumesAt: string | undefined;
  private readonly layout: Buffer;
  private readonly cursor: ScanCursor;

  constructor(cursor: ScanCursor, layout: unknown[]) {
    this.cursor = cursor;
    this.layout = createHash('sha256')
      .update(JSON.stringify([FORMAT, layout]))
      .digest();
    const progress = String(cursor.position).replace(/^[^:]*:/, '');
    if (cursor.position === this.positionOf(progress)) this.resumesAt = progress;
    else cursor.position = undefined;
  }

  save(progress: string): void {
    this.cursor.position = this.positionOf(progress);
  }

  private positionOf(progress: string): string {
    const checksum = createHash('sha256').update(this.layout).update(progress).digest('hex');
    return `${checksum.slice(0, 16)}:${progress}`;
  }
}
