import type { Address } from '../cluster-link.ts';
import type { Reader } from './wire.ts';

/** Who owns what in a clustered cache. A local cache has none. */
export interface Topology {
  id: number;
  /** By segment. */
  primaries: (Address | undefined)[];
}

export function readTopology(reader: Reader): Topology {
  const id = reader.varint();
  const members = reader.list(() => ({ host: reader.text(), port: reader.take(2).readUInt16BE() }));
  const [hashFunction, segments] = [reader.byte(), reader.varint()];
  const readOwners = () => reader.list(() => members[reader.varint()], reader.byte());
  return { id, primaries: hashFunction === 0 ? [] : reader.list(() => readOwners()[0], segments) };
}

export function primaryOf({ primaries }: Topology, storedKey: Buffer): Address | undefined {
  return primaries[Math.floor((keyHash(storedKey) & 0x7fff_ffff) / Math.ceil(2 ** 31 / primaries.length))];
}

const SEED = 9001n;
const wrap = (value: bigint) => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: bigint) => wrap(value << bits) | (value >> (64n - bits));

function avalanche(value: bigint): bigint {
  const once = wrap((value ^ (value >> 33n)) * 0xff51afd7ed558ccdn);
  const twice = wrap((once ^ (once >> 33n)) * 0xc4ceb9fe1a85ec53n);
  return twice ^ (twice >> 33n);
}

/** The key as pairs of 64-bit words. The bytes of a partial block count as signed, as they do on the server. */
function* blocks(key: Buffer): Iterable<[bigint, bigint]> {
  let at = 0;
  for (; at + 16 <= key.length; at += 16) yield [key.readBigUInt64LE(at), key.readBigUInt64LE(at + 8)];
  const word = (from: number) =>
    wrap(
      new Int8Array(key.subarray(from, from + 8)).reduce(
        (sum, byte, n) => sum ^ (BigInt(byte) << BigInt(8 * n)),
        0n,
      ),
    );
  if (at < key.length) yield [word(at), word(at + 8)];
}

/** Infinispan's hash is a draft of MurmurHash3 that differs from the published one, so no library has it. */
function keyHash(key: Buffer): number {
  let [low, high] = [0x9368e53c2f6af274n ^ SEED, 0x586dcd208f7cd3fdn ^ SEED];
  let [left, right] = [0x87c37b91114253d5n, 0x4cf5ad432745937fn];
  for (const [first, second] of blocks(key)) {
    low = (low ^ wrap(rotate(wrap(first * left), 23n) * right)) + high;
    high = (rotate(high, 41n) ^ wrap(rotate(wrap(second * right), 23n) * left)) + low;
    [low, high] = [wrap(low * 3n + 0x52dce729n), wrap(high * 3n + 0x38495ab5n)];
    [left, right] = [wrap(left * 5n + 0x7b7d159cn), wrap(right * 5n + 0x6bce6396n)];
  }
  high ^= BigInt(key.length);
  return Number(wrap(avalanche(wrap(low + high)) + avalanche(wrap(low + 2n * high))) >> 32n);
}
