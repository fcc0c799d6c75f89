import { createRequire } from 'node:module';
import type { Duplex, Readable } from 'node:stream';
import { loadClient } from '../optional-client.ts';

// Only the package's generated gRPC stubs are used. Its public client answers null when a `get` fails, rounds
// longs in JSON.parse, and does not tell a listener that its stream broke.
// The package does not export the stubs, and any release may move them, so package.json and `loadStubs` name one
// exact version. Run test/grids/coherence before moving them. The stubs have no types; these name what is needed.

/** A protobuf request, with a setter for each field. */
export type Request = Record<`set${string}`, (value: unknown) => void>;

export interface BytesValue {
  getValue_asU8(): Uint8Array;
}

export interface KeyAndValue extends BytesValue {
  getKey_asU8(): Uint8Array;
}

export interface ListenerResponse {
  getEvent(): { getId(): number; getKey_asU8(): Uint8Array } | undefined;
  getSubscribed(): { getUid(): string } | undefined;
  getError(): { getMessage(): string } | undefined;
  hasTruncated(): boolean;
  hasDestroyed(): boolean;
}

export interface Call {
  cancel(): void;
}

type Unary<T> = (
  request: Request,
  options: { deadline: number },
  done: (error: Error | null, reply: T) => void,
) => Call;

export interface Replies {
  aggregate: BytesValue;
  containsKey: { getValue(): boolean };
  isEmpty: { getValue(): boolean };
  isReady: { getValue(): boolean };
  size: { getValue(): number };
}

export interface StreamedReplies {
  invokeAll: KeyAndValue;
  nextKeySetPage: BytesValue;
}

export type UnaryCalls = { [Method in keyof Replies]: Unary<Replies[Method]> };

export type CacheService = UnaryCalls &
  Record<keyof StreamedReplies, (request: Request) => Readable & Call> & {
    events(): Duplex & Call;
    getChannel(): {
      getConnectivityState(connect: false): number;
      watchConnectivityState(from: number, deadline: number, changed: () => void): void;
    };
    close(): void;
  };

export const REQUEST_TYPES = {
  aggregate: 'AggregateRequest',
  containsKey: 'ContainsKeyRequest',
  events: 'MapListenerRequest',
  invokeAll: 'InvokeAllRequest',
  isEmpty: 'IsEmptyRequest',
  isReady: 'IsReadyRequest',
  nextKeySetPage: 'PageRequest',
  size: 'SizeRequest',
} as const;

/** The method with which grpc-js 1.13 and later derives a channel's `tls.connect` options from its credentials. */
export interface TlsCredentials {
  _createSecureConnector(...args: unknown[]): { connectionOptions: { servername?: string } };
}

export interface Stubs {
  credentials: {
    createInsecure(): unknown;
    createSsl(ca?: Buffer, key?: Buffer, cert?: Buffer): TlsCredentials;
  };
  messages: Record<(typeof REQUEST_TYPES)[keyof typeof REQUEST_TYPES], new () => Request>;
  CacheService: new (target: string, credentials: unknown, options: object) => CacheService;
}

export function loadStubs(): Promise<Stubs> {
  return loadClient('@oracle/coherence@1.2.3', async () => {
    // Credentials must come from the very copy of grpc-js that the stubs use.
    const require = createRequire(createRequire(import.meta.url).resolve('@oracle/coherence'));
    return {
      credentials: require('@grpc/grpc-js').credentials,
      messages: require('./grpc/messages_pb.js'),
      CacheService: require('./grpc/services_grpc_pb.js').NamedCacheServiceClient,
    };
  });
}
