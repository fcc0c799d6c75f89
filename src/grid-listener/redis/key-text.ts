import { isUtf8 } from 'node:buffer';

// A key that is not UTF-8 makes no document, but it needs an id to be listed as failed and to leave that
// list when it is deleted. Each of its bytes above 127 is written as U+FFFD and two hex digits.

export function idOfKey(key: Buffer): string {
  const text = key.toString();
  if (!text.includes('\uFFFD') || isUtf8(key)) return text;
  return key.toString('latin1').replace(/[\x80-\xff]/g, (byte) => `\uFFFD${byte.charCodeAt(0).toString(16)}`);
}

/** The key that is not UTF-8 which this id would stand for, if there could be one. */
export function binaryKeyOf(id: string): Buffer | undefined {
  if (!id.includes('\uFFFD')) return undefined;
  const bytes = id.replace(/\uFFFD([89a-f][\da-f])/g, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  const key = Buffer.from(bytes, 'latin1');
  return idOfKey(key) === id && !isUtf8(key) ? key : undefined;
}
