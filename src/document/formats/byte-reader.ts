import { MAX_VALUES, TOO_MANY_VALUES } from '../nesting.ts';

/** Keys, class descriptions and wrappers are built too, beside the values that a document may have. */
const MAX_PARTS = 4 * MAX_VALUES;

/** Reads a value from front to back, and keeps count of what its parser builds. */
export class ByteReader {
  at = 0;
  private parts = 0;
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.at === this.bytes.length;
  }

  /** Moves past so many bytes, and gives where they start. */
  skip(length: number): number {
    if (!(length >= 0) || length > this.bytes.length - this.at) throw new Error('it ends too early');
    this.at += length;
    return this.at - length;
  }

  take(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.at);
  }

  /** The bytes before the next `end`, which is passed too. */
  takeUntil(end: string): Buffer {
    const found = this.take(this.bytes.indexOf(end.charCodeAt(0), this.at) - this.at);
    this.at++;
    return found;
  }

  byte(): number {
    return this.bytes[this.skip(1)] as number;
  }

  /** Unsigned, of up to 6 bytes. */
  bigEndian(length: number): number {
    return this.bytes.readUIntBE(this.skip(length), length);
  }

  /** Unsigned, and rounded beyond 2^53. */
  littleEndian(length: number): number {
    return this.take(length).reduceRight((sum, byte) => sum * 256 + byte, 0);
  }

  countParts(count = 1): void {
    this.parts += count;
    if (this.parts > MAX_PARTS) throw new Error(`it ${TOO_MANY_VALUES}`);
  }

  checkEnd(): void {
    if (!this.isAtEnd) throw new Error(`it goes on after its end, at byte ${this.at}`);
  }
}
