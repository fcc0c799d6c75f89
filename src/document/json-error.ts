import { parse as parseLossless } from 'lossless-json';
import { messageOf } from '../support/problem.ts';

// `JSON.parse` reports no position for an unexpected token, and its reviver never sees a duplicate key.

/** The parser that gives positions needs some 30 bytes of memory for each character. */
const MAX_LOCATED_LENGTH = 2 ** 20;

/** The engine's message often has no position, and quotes the text, which may hold a secret. */
export function locate(text: string, nativeError: unknown): SyntaxError {
  const message = messageWithPosition(text, messageOf(nativeError));
  const [, what, digits] = /^(.*?)(?: in JSON)? at position (\d+)/s.exec(message) ?? [];
  if (digits === undefined) return new SyntaxError(message);
  const offset = Number(digits);
  return new SyntaxError(`${familiarMistake(text, offset) ?? what} at ${placeIn(text, offset)}`);
}

/** Throws if an object of this valid JSON gives one key two values, of which `JSON.parse` would keep the last. */
export function refuseRepeatedKeys(text: string): void {
  if (text.length > MAX_LOCATED_LENGTH) return;
  parseLossless(text, null, {
    parseNumber: Number,
    onDuplicateKey({ key, position }) {
      const name = JSON.stringify(key.slice(0, 100));
      throw new SyntaxError(
        `the key ${name} is given twice, the second time at ${placeIn(text, position - 1)}`,
      );
    },
  });
}

function messageWithPosition(text: string, nativeMessage: string): string {
  if (/ at position \d+/.test(nativeMessage)) return nativeMessage;
  if (nativeMessage.startsWith('Unexpected end')) return `it ends too early at position ${text.length}`;
  try {
    if (text.length <= MAX_LOCATED_LENGTH)
      parseLossless(text, null, { parseNumber: Number, onDuplicateKey: () => undefined });
  } catch (error) {
    return messageOf(error);
  }
  return /^Unexpected token '.'/su.exec(nativeMessage)?.[0] ?? 'Unexpected token';
}

/** What other languages and lenient writers produce, and JSON forbids. */
function familiarMistake(text: string, offset: number): string | undefined {
  const ahead = text.slice(offset, offset + 10);
  const word = /^(?:NaN|Infinity|undefined|None|True|False)\b/.exec(ahead)?.[0];
  if (word) return `JSON has no ${word}, and there is one`;
  if (/^(?:\/[/*]|#)/.test(ahead)) return 'JSON has no comments, and there is one';
  if (/^['‘“]/.test(ahead)) return 'JSON needs straight double quotes';
  if (/^[}\]]/.test(ahead) && text.slice(0, offset).trimEnd().endsWith(','))
    return 'JSON allows no trailing comma before the bracket';
  return undefined;
}

function placeIn(text: string, offset: number): string {
  let line = 1;
  let lineStart = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) {
    line++;
    lineStart = at + 1;
  }
  return `line ${line}, column ${offset - lineStart + 1}`;
}
