import { FAILURE_CAP } from '../change-map/change-map.ts';

/** An error that lasts less than this may pass, and is not worth a place in the failure list. */
const FAILING_FOR_MS = 1000;

/** Ids that the search server refuses for no known reason, while it takes other writes. */
export class Suspects {
  private readonly refusedSince = new Map<string, number>();

  /** Notes one more refusal. True once they have lasted. */
  keepsFailing(id: string): boolean {
    if (this.refusedSince.size > 4 * FAILURE_CAP) this.refusedSince.clear();
    const since = this.refusedSince.get(id) ?? performance.now();
    this.refusedSince.set(id, since);
    return performance.now() - since >= FAILING_FOR_MS;
  }

  forget(ids: string[]): void {
    if (this.refusedSince.size > 0) for (const id of ids) this.refusedSince.delete(id);
  }
}
