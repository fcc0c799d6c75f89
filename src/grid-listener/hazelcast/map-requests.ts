import type { Session } from './session.ts';

/** A request of Hazelcast's client protocol for which this client has no codec, so `fetchKeys` encodes it. */
const FETCH_KEYS = 0x013700;
/** A request's first frame holds its type, correlation id and partition, then its fixed-size parameters. */
const FIRST_PARAMETER = 16;
const PAGE_KEYS = 1000;
const INT_MIN = -(2 ** 31);

/**
 * The serialized value, or undefined if there is none. Unlike `get`, an entry view neither calls a MapLoader
 * nor counts as an access for max-idle and eviction.
 */
export function peek(session: Session, map: string, key: Buffer): Promise<Buffer | undefined> {
  const { HeapData, MapGetEntryViewCodec: codec } = session.library;
  const data = new HeapData(key);
  const hash = data.getPartitionHash();
  // Members put the one hash with no absolute value in partition 0; the client does not.
  const partition = hash === INT_MIN ? 0 : Math.abs(hash) % partitionCount(session);
  return session.client
    .getInvocationService()
    .invokeOnPartition(codec.encodeRequest(map, data, 0), partition, (reply) =>
      codec.decodeResponse(reply).response?.value.toBuffer(),
    );
}

export const partitionCount = (session: Session) => session.client.getPartitionService().getPartitionCount();

/** Pairs of a table index and a table size, one for each size that the partition's table had during the walk. */
export type Cursor = Buffer;

export function startCursor(): Cursor {
  const cursor = Buffer.alloc(8);
  cursor.writeInt32LE(2 ** 31 - 1, 0);
  cursor.writeInt32LE(-1, 4);
  return cursor;
}

/** One page of a partition's serialized keys. There is no `cursor` after the last. */
export function fetchKeys(session: Session, map: string, partition: number, cursor: Cursor) {
  const { ClientMessage, Frame, DataCodec, ListMultiFrameCodec } = session.library;
  const first = Frame.createInitialFrame(FIRST_PARAMETER + 4);
  first.content.writeInt32LE(PAGE_KEYS, FIRST_PARAMETER);
  const request = ClientMessage.createForEncode();
  for (const frame of [first, new Frame(Buffer.from(map)), new Frame(cursor)]) request.addFrame(frame);
  request.setMessageType(FETCH_KEYS);
  request.setRetryable(true);

  return session.client.getInvocationService().invokeOnPartition(request, partition, (reply) => {
    reply.nextFrame();
    const next = reply.nextFrame().content;
    const keys = ListMultiFrameCodec.decode(reply, DataCodec.decode).map((key) => key.toBuffer());
    const more = next.length > 0 && next.readInt32LE(next.length - 8) >= 0;
    return { partition, keys, cursor: more ? next : undefined };
  });
}
