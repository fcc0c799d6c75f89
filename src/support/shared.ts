/** Things that are made for their first user, by name, and closed after their last. */
export class Shared {
  private readonly things = new Map<string, { thing: { close(): void }; users: number }>();

  /** `release` may be called more than once. */
  use<T extends { close(): void }>(name: string, make: () => T): { thing: T; release(): void } {
    const entry = this.things.getOrInsertComputed(name, () => ({ thing: make(), users: 0 }));
    entry.users++;
    let isReleased = false;
    const release = () => {
      if (isReleased) return;
      isReleased = true;
      if (--entry.users > 0) return;
      this.things.delete(name);
      entry.thing.close();
    };
    return { thing: entry.thing as T, release };
  }
}
