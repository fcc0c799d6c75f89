import { createRequire } from 'node:module';
import type { ConnectionOptions } from 'node:tls';
import { buildTlsOptions } from '../../support/tls-server-name.ts';
import type { Address } from '../cluster-link.ts';
import { loadClient } from '../optional-client.ts';

// The river uses the client's internal layer, because the public IMap falls short in four ways:
// - It has no key cursor. `keySet` returns all keys at once, and a paging predicate is a new query for each page.
// - It turns keys into JavaScript values, so an Integer goes back as another type and reads as absent.
// - It deserializes values itself, and has no serializer for Java's maps and sets.
// - `getMap` creates the map on the cluster.
// Any release may change that layer, so package.json and `loadClientLibrary` name one exact version. Run
// test/grids/hazelcast.test.js before moving them. The layer ships without types; this file declares the part in use.

export interface Frame {
  content: Buffer;
}

export interface Message {
  addFrame(frame: Frame): void;
  nextFrame(): Frame;
  setRetryable(retryable: boolean): void;
  setMessageType(type: number): void;
}

/** A serialized object: a partition hash, a type id and the payload. */
export interface Data {
  toBuffer(): Buffer;
  getPartitionHash(): number;
}

export interface DataInput {
  /** Gives where it is, and moves if told where to. */
  position(to?: number): number;
  readInt(): number;
  readInt8(): number;
  readBoolean(): boolean;
  readString(): string;
}

export interface Serialization {
  findSerializerById(type: number): { read(input: DataInput): unknown } | undefined;
}

export interface Client {
  /** Connects to the cluster. */
  init(): Promise<Client>;
  getConnectionManager(): {
    connectTLSSocket(address: Address, options: ConnectionOptions): Promise<unknown>;
  };
  getInvocationService(): {
    invokeOnPartition<T>(request: Message, partition: number, decode: (reply: Message) => T): Promise<T>;
    fetchSchema(schemaId: unknown): Promise<void>;
  };
  getListenerService(): {
    registerListener(codec: object, onEvent: (event: Message) => void): Promise<string>;
  };
  getPartitionService(): { getPartitionCount(): number };
  getSerializationService(): Serialization;
  getCluster(): {
    getMembers(): { uuid: { toString(): string } }[];
    addMembershipListener(listener: { memberAdded(): void; memberRemoved(): void }): void;
  };
  addDistributedObjectListener(
    listener: (event: { eventType: string; serviceName: string; objectName: string }) => void,
  ): Promise<string>;
  shutdown(): Promise<void>;
}

type EntryEvent = (key: Data | null, value: null, old: null, merging: null, type: number) => void;

export interface ClientLibrary {
  Client: new (effectiveConfig: object) => Client;
  ConfigBuilder: new (config: object) => { build(): object };
  HazelcastSerializationError: new (message: string) => Error;
  HeapData: new (bytes: Buffer) => Data;
  ObjectDataInput: new (bytes: Buffer, at: number, service: Serialization, bigEndian: true) => DataInput;
  ClientMessage: { createForEncode(): Message };
  Frame: { new (content: Buffer): Frame; createInitialFrame(bytes: number): Frame };
  DataCodec: { decode(message: Message): Data };
  ListMultiFrameCodec: { decode<T>(message: Message, decodeItem: (message: Message) => T): T[] };
  MapGetEntryViewCodec: {
    encodeRequest(map: string, key: Data, threadId: number): Message;
    decodeResponse(reply: Message): { response: { value: Data } | null };
  };
  MapAddEntryListenerCodec: {
    encodeRequest(map: string, includeValue: boolean, eventTypes: number, localOnly: boolean): Message;
    decodeResponse(reply: Message): unknown;
    handle(event: Message, onEntry: EntryEvent): void;
  };
}

const MODULES = [
  'config/ConfigBuilder',
  'serialization/HeapData',
  'serialization/ObjectData',
  'protocol/ClientMessage',
  'codec/builtin/DataCodec',
  'codec/builtin/ListMultiFrameCodec',
  'codec/MapGetEntryViewCodec',
  'codec/MapAddEntryListenerCodec',
];

export function loadClientLibrary(): Promise<ClientLibrary> {
  return loadClient('hazelcast-client@5.7.0', async () => {
    const require = createRequire(import.meta.url);
    const { Client, HazelcastSerializationError } = require('hazelcast-client');
    return Object.assign(
      { Client, HazelcastSerializationError },
      ...MODULES.map((path) => require(`hazelcast-client/lib/${path}`)),
    );
  });
}

/**
 * Like `Client.newHazelcastClient`, with the TLS server name set for each connection. The client would pass the same
 * `sslOptions` to every member, and so send either no server name or the wrong one.
 */
export function connectClient({ Client, ConfigBuilder }: ClientLibrary, config: object): Promise<Client> {
  const client = new Client(new ConfigBuilder(config).build());
  const connectionManager = client.getConnectionManager();
  const connectTls = connectionManager.connectTLSSocket.bind(connectionManager);
  connectionManager.connectTLSSocket = (address, options) =>
    connectTls(address, buildTlsOptions(address.host, options));
  return client.init();
}
