/** What the run did and when: for the log, and for the checker to know what a fault may have taken away. */
export class Timeline {
  lines = [];
  #spans = [];

  constructor(print) {
    this.print = print;
  }

  note(text) {
    this.lines.push(`${new Date().toISOString()} ${text}`);
    this.print?.(this.lines.at(-1));
  }

  /** Records that `effects` hold while `action` runs. */
  async during(effects, action) {
    const span = { effects, ended: Infinity };
    this.#spans.push(span);
    try {
      return await action();
    } finally {
      span.ended = performance.now();
    }
  }

  hadSince(effect, moment) {
    return this.#spans.some(({ effects, ended }) => ended >= moment && effects.includes(effect));
  }
}
