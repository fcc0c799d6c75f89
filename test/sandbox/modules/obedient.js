import { setTimeout as sleep } from 'node:timers/promises';

let waiting = 0;

function hoard(makeItem) {
  const items = [];
  for (;;) items.push(makeItem());
}

const ACTIONS = {
  keep: (document) => document,
  drop: () => null,
  forget: () => {},
  list: () => [1],
  throw: () => Promise.reject(new Error('no such supplier')),
  cycle: (document) => Object.assign(document, { self: document }),
  divide: () => ({ ratio: 0 / 0 }),
  exit: () => process.exit(3),
  hang: () => new Promise(() => {}),
  loop() {
    for (;;);
  },
  grow: () => hoard(() => 1.5),
  buffers: () => hoard(() => Buffer.alloc(2 ** 22, 1)),
  stray(document) {
    void Promise.reject('a stray rejection, on purpose');
    return document;
  },
  rich: ({ serial }, { id }) => ({ id, next: serial + 1n, at: new Date(0), tags: new Set(['a']) }),
  pid: () => ({ pid: process.pid }),
  async wait({ ms }, { signal }) {
    const together = ++waiting;
    await sleep(ms, undefined, { signal }).finally(() => waiting--);
    return { together };
  },
};

/** Does what the document's field `do` says. */
export default (document, context) => ACTIONS[document.do](document, context);
