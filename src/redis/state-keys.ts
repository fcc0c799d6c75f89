/** Unlike anything that an application would write. */
const MARKER = ':{_gr:';

/** Keys with one tag share a Cluster slot, so one script may use them together. */
export function stateKey(namespace: string, tag: string, name: string): string {
  return `${stateKeyPrefix(namespace, tag)}}:${name}`;
}

/** The start of every key whose tag starts with `tagStart`. */
export function stateKeyPrefix(namespace: string, tagStart: string): string {
  return `${namespace}${MARKER}${tagStart}`;
}

/** True for any group's keys, so that two groups on one Redis do not index each other's state either. */
export function isStateKey(key: string): boolean {
  return key.includes(MARKER);
}
