/** Looks at the documents that an index holds, for fields that it searches otherwise than their values suggest. */
export interface FieldWatch {
  observe(source: Buffer): void;
  /** Reports what it has found. It never rejects. */
  check(): Promise<void>;
}

export const allWatches = (...watches: FieldWatch[]): FieldWatch => ({
  observe(source) {
    for (const watch of watches) watch.observe(source);
  },
  async check() {
    for (const watch of watches) await watch.check();
  },
});
