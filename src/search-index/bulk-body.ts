/** One item of a request. Without a source, a delete. */
export interface BulkItem {
  id: string;
  source?: Buffer;
  routing?: string;
  /**
   * Set on the delete of a stale routing, which is sent with `version_type=external`. Two routings may lead to one
   * shard, where the delete then conflicts with the copy that has the same version, instead of removing it.
   */
  requiresLowerVersion?: true;
}

/** What one request does for one id. */
export interface BulkAction extends BulkItem {
  /** Only for a delete in a routed index: the routings to delete under. The empty string stands for no routing. */
  staleRoutings?: string[];
}

export function toBulkItems({ id, source, routing, staleRoutings }: BulkAction): BulkItem[] {
  return (
    staleRoutings?.map((staleRouting) => ({ id, routing: staleRouting, requiresLowerVersion: true })) ?? [
      { id, source, routing },
    ]
  );
}

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const INDEX = Buffer.from('{"index":{"_id":');
const DELETE = Buffer.from('{"delete":{"_id":');

/** At most the bytes that an action adds to a body. JSON may spell one character of an id in six. */
export function bulkBytesOf(action: BulkAction): number {
  const { id, source, routing, staleRoutings } = action;
  if (staleRoutings) return toBulkItems(action).reduce((sum, item) => sum + bulkBytesOf(item), 0);
  return 90 + id.length * 6 + (routing ? 15 + routing.length * 6 : 0) + (source?.length ?? 0);
}

/** Most ids need no escaping, and copying them by hand spares a native call each. */
function writeId(body: Buffer, start: number, id: string): number {
  let at = start;
  body[at++] = QUOTE;
  for (let index = 0; index < id.length; index++) {
    const code = id.charCodeAt(index);
    if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH)
      return start + body.write(JSON.stringify(id), start);
    body[at++] = code;
  }
  body[at++] = QUOTE;
  return at;
}

export function bulkBody(items: BulkItem[], version: number): Buffer {
  const body = Buffer.allocUnsafe(items.reduce((sum, item) => sum + bulkBytesOf(item), 0));
  const encodeEnding = (type: string) => Buffer.from(`,"version":${version},"version_type":"${type}"}}\n`);
  const [inclusiveEnding, exclusiveEnding] = [encodeEnding('external_gte'), encodeEnding('external')];
  let at = 0;
  for (const { id, source, routing, requiresLowerVersion } of items) {
    const ending = requiresLowerVersion ? exclusiveEnding : inclusiveEnding;
    const opening = source ? INDEX : DELETE;
    body.set(opening, at);
    at = writeId(body, at + opening.length, id);
    if (routing) at += body.write(`,"routing":${JSON.stringify(routing)}`, at);
    body.set(ending, at);
    at += ending.length;
    if (!source) continue;
    body.set(source, at);
    at += source.length;
    body[at++] = NEWLINE;
  }
  return body.subarray(0, at);
}
