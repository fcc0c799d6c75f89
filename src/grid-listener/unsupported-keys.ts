import { createHash } from 'node:crypto';

const UNSUPPORTED = /^unsupported-key:(.+:)?[\da-f]{32}$/;
const MAX_REMEMBERED = 10_000;

/** The key behind an id, `unknown` if it may be one of those past the limit, or undefined if there is none. */
export type Recalled = Buffer | 'unknown' | undefined;

export const standsForUnsupportedKey = (id: string) => UNSUPPORTED.test(id);

/**
 * A key of an unsupported type makes no document, but needs an id in the failure list. That id holds a digest and
 * not the key: ids also come from the REST API and from the index, and bytes taken from one would be deserialized
 * as a Java object inside the cluster. So a grid is asked only for keys that it has sent itself.
 */
export class UnsupportedKeys {
  private readonly keys = new Map<string, Buffer>();

  idOf(key: Buffer, type?: string): string {
    const digest = createHash('sha256').update(key).digest('hex').slice(0, 32);
    const id = `unsupported-key:${type ? `${type}:` : ''}${digest}`;
    // A copy, since the key may be a slice of a whole reply.
    if (!this.full) this.keys.set(id, Buffer.from(key));
    return id;
  }

  /** `scan` must pass the grid's unsupported keys through `idOf`. */
  async recall(ids: string[], scan: () => AsyncIterable<unknown>): Promise<Map<string, Recalled>> {
    const known = new Map(ids.map((id) => [id, this.keys.get(id)]));
    // Another sidecar may have met the key. Past the limit no scan would settle it, so none is made.
    let unsettled = this.full;
    if (!unsettled && ids.some((id) => !known.get(id)))
      for await (const _page of scan()) {
        unsettled = this.full;
        if (unsettled) break;
      }
    return new Map(
      ids.map((id) => [id, known.get(id) ?? this.keys.get(id) ?? (unsettled ? 'unknown' : undefined)]),
    );
  }

  forget(id: string): void {
    this.keys.delete(id);
  }

  private get full(): boolean {
    return this.keys.size >= MAX_REMEMBERED;
  }
}
