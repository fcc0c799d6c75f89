import { type Found, tooLarge } from '../typed-keys.ts';
import { type Connection, ServerError } from './connection.ts';
import { decodeValue, unconvertible } from './decode-value.ts';
import type { Encoding } from './encoding.ts';
import { containsKey, get } from './requests.ts';

/** "Unable to convert text content to JSON". */
const TEXT_IS_NO_JSON = 'ISPN000655';

export async function lookUp(
  connection: Connection,
  encoding: Encoding,
  key: Buffer,
): Promise<Found | undefined> {
  try {
    return await fetchValue(connection, encoding, key);
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
  }
  // An error looks the same for an outage and for one bad value. It is the value's if the server can still
  // find the key, and yet fails again.
  if (!(await connection.send(containsKey(key, encoding.keyMediaTypes)))) return undefined;
  return fetchValue(connection, encoding, key).catch((error) => {
    if (error instanceof ServerError) return unconvertible(error.message);
    throw error;
  });
}

async function fetchValue(
  connection: Connection,
  encoding: Encoding,
  key: Buffer,
): Promise<Found | undefined> {
  const { textMediaTypes, valueMediaTypes, values } = encoding;
  const text = textMediaTypes && (await connection.send(get(key, textMediaTypes)));
  const value = await connection.send(get(key, valueMediaTypes)).catch((error: Error) => {
    if (text && error.message.includes(TEXT_IS_NO_JSON)) return text;
    throw error;
  });
  if (value === undefined) return undefined;
  if (typeof value === 'number') return tooLarge(value);
  return Buffer.isBuffer(text) && text.equals(value)
    ? { kind: 'bytes', bytes: value }
    : decodeValue(values, key, value);
}
