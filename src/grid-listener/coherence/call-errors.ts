import { messageOf, ProblemError } from '../../support/problem.ts';

const UNKNOWN = 2;
const RESOURCE_EXHAUSTED = 8;
const INTERNAL = 13;

export const NOT_READY = { code: INTERNAL, details: 'the cache is not ready' };

const REMEDIES: [RegExp, string][] = [
  [
    /cache is not ready|No storage-enabled nodes/,
    'Start a storage member for this cache, or resume its service if it is suspended.',
  ],
  [
    /client-selected serializer is not allowed/,
    'The river asks for keys in the format java. Start the proxy with -Dcoherence.grpc.serializer.allowlist=java.',
  ],
  [/find a serializer|JsonSerializer/, "Put coherence-json on the proxy's class path."],
  [/cannot locate .* with scope/, 'Set coherence.scope to a scope that the proxy has, or leave it out.'],
  [
    /cannot find a mapping for cache/,
    "Set coherence.cache to a name that the cluster's cache configuration maps.",
  ],
  [
    /UnsupportedOperationException|not a PartitionedService|cannot be cast to.*Binary/,
    'The gRPC proxy serves distributed and near caches only. For a view, name the cache behind it.',
  ],
  [
    /while serializing or deserializing/,
    "The proxy cannot send some key of this cache. Keys must be String, Integer or Long: remove the others, or make their class Serializable and put it on the proxy's class path to have them listed as failures.",
  ],
  [
    /Deadline exceeded|no answer|not answered/,
    'Check that the proxy at coherence.address is neither frozen nor cut off, and that a storage member for this cache is running.',
  ],
  [
    /certificate|altnames|SSL|TLS/,
    'Check coherence.tls: `ca` must have signed the certificate of the proxy, `servername` or the host must be a name in it, and a proxy that asks for one needs `cert` and `key`.',
  ],
];

const UNREACHABLE =
  'Check that a gRPC proxy (not an Extend proxy) is running at coherence.address, and that coherence.tls is set if and only if it uses TLS.';

/** A call that failed. It is an outage unless the reader shows that one value is at fault. */
export class CallError extends ProblemError {
  /** The reply was over the size limit. */
  readonly oversize: boolean;
  /** The proxy took the request, and failed at it. */
  readonly refused: boolean;
  readonly details: string;

  constructor(target: string, error: unknown) {
    const { code, details = messageOf(error) } = error as { code?: number; details?: string };
    const refused = code === INTERNAL || code === UNKNOWN;
    const text = details
      .replace(/io\.grpc\.StatusRuntimeException: \w+: |\s*Resolution note:.*/gs, '')
      .slice(0, 500);
    const remedy = REMEDIES.find(([symptom]) => symptom.test(text))?.[1];
    super(`Coherence at ${target}: ${text}`, remedy ?? (refused ? "See the proxy's log." : UNREACHABLE));
    this.oversize = code === RESOURCE_EXHAUSTED;
    this.refused = refused;
    this.details = text;
  }
}
