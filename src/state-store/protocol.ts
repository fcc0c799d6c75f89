import type { Cluster, Redis } from 'ioredis';
import { ProblemError } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';

/**
 * The version of what running sidecars exchange: bus messages, lease reports and the meaning of their marks.
 * Raise it whenever a sidecar of the previous release could not work beside this one. Stored formats have
 * versions of their own.
 */
export const PROTOCOL_VERSION = 3;

/** The version of a sidecar whose report in the group's `nodes` hash has no `protocol` field. */
const UNNUMBERED_PROTOCOL = 1;

/** The group has live sidecars of a lower protocol version, so this process must not use the state store. */
export class OlderSidecarsError extends ProblemError {
  constructor(nodeIds: string[]) {
    super(
      `The group has sidecars of an older release, with a protocol version lower than ${PROTOCOL_VERSION}: ${nodeIds.join(', ')}`,
      'Stop or upgrade those sidecars. Newer sidecars and workers are idle until the last of them has left.',
    );
  }

  /** Returns the 503 `upgrade_pending` refusal. The client may retry the request on another sidecar. */
  toRefusal(): Refusal {
    return new Refusal(503, 'upgrade_pending', `${this.problem.cause}. ${this.problem.fix}`);
  }
}

/** Returns an error that names the older sidecars in the hash `nodesKey`, or undefined if there are none. */
export async function checkGroupProtocol(
  redis: Redis | Cluster,
  nodesKey: string,
): Promise<OlderSidecarsError | undefined> {
  const nodeIds = Object.entries(await redis.hgetall(nodesKey))
    .filter(([, report]) => (JSON.parse(report).protocol ?? UNNUMBERED_PROTOCOL) < PROTOCOL_VERSION)
    .map(([nodeId]) => nodeId);
  return nodeIds.length > 0 ? new OlderSidecarsError(nodeIds.sort()) : undefined;
}
