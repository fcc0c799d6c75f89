import type { Reading } from '../../document/entry.ts';
import type { KeyTypeSetting } from '../typed-keys.ts';
import { UnsupportedKeys } from '../unsupported-keys.ts';
import type { Connection } from './connection.ts';
import { classOf, decodeKey } from './java-format.ts';
import { scanKeys } from './scan.ts';

const UNSUPPORTED = /^unsupported-key:(.+):[\da-f]{32}$/;
const JAVA_NAMES = { string: 'String', int: 'Integer', long: 'Long' };

/** Gives keys their ids. That of an unsupported key names its type. */
export class KeyIds {
  private readonly unsupported = new UnsupportedKeys();
  private readonly keyType: KeyTypeSetting;

  constructor(keyType: KeyTypeSetting) {
    this.keyType = keyType;
  }

  readonly idOf = (key: Buffer): string => {
    const typed = decodeKey(key);
    if (typed && (this.keyType === 'auto' || this.keyType === typed.type)) return typed.text;
    return this.unsupported.idOf(key, typed ? JAVA_NAMES[typed.type] : classOf(key));
  };

  standsForUnsupportedKey(id: string): boolean {
    return UNSUPPORTED.test(id);
  }

  /** Such an id is unreadable while its key exists, or may exist. */
  async readUnsupported(connection: Connection, ids: string[]): Promise<Reading[]> {
    const recalled = await this.unsupported.recall(ids, () => this.scan(connection));
    const readings: Reading[] = [];
    for (const id of ids) {
      const found = recalled.get(id);
      const key = Buffer.isBuffer(found) ? found : undefined;
      const exists = key
        ? (await connection.call('containsKey', { Format: 'java', Key: key })).getValue()
        : found === 'unknown';
      if (!exists) this.unsupported.forget(id);
      readings.push(
        exists ? { id, state: 'unreadable', reason: this.reason(id, key) } : { id, state: 'absent' },
      );
    }
    return readings;
  }

  private async *scan(connection: Connection): AsyncIterable<string[]> {
    for await (const keys of scanKeys(connection)) yield keys.map(this.idOf);
  }

  private reason(id: string, key: Buffer | undefined): string {
    const type = UNSUPPORTED.exec(id)?.[1];
    const typed = key && decodeKey(key);
    if (typed)
      return `The key is the ${type} ${typed.text}, but keyType is "${this.keyType}". Set keyType to "auto".`;
    if (type === 'String' && key)
      return 'The key is a String that is not valid UTF-8, so it makes no document id.';
    const allowed =
      this.keyType === 'auto' ? 'a String, Integer or Long' : `of the keyType "${this.keyType}"`;
    return `The key is of type ${type}. Only a key that is ${allowed} makes a document id.`;
  }
}
