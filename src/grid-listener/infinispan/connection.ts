import { connect, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { messageOf, ProblemError } from '../../support/problem.ts';
import { buildTlsOptions } from '../../support/tls-server-name.ts';
import { type Address, addressText } from '../cluster-link.ts';
import type { Op } from '../grid.ts';
import type { Request } from './requests.ts';
import { readTopology, type Topology } from './topology.ts';
import { MessageStream, type Reader, sized, varint } from './wire.ts';

// Hot Rod is spoken by hand because the official client, `infinispan` 0.16.5, can lose changes without a sign:
// - It takes an event that spans two TCP reads for whole, and emits it with a missing or cut key.
// - When the server closes the connection it only logs that, so a listener never learns that it has a gap.
// - It reads JSON values with JSON.parse, which rounds longs.
// A river needs only the few read operations in requests.ts.

const [REQUEST_MAGIC, REPLY_MAGIC] = [0xa0, 0xa1];
/** Hot Rod 3.0, which Infinispan speaks since version 10. */
const VERSION = 30;
const [BASIC_CLIENT, HASH_AWARE_CLIENT] = [1, 3];
const NO_TOPOLOGY = 0xffff_ffff;
const NO_MEDIA_TYPES = Buffer.from([0, 0]);
const [ERROR, CREATED, MODIFIED, EXPIRED] = [0x50, 0x60, 0x61, 0x63];
const FIX = 'Check that the server runs, and that infinispan.address and infinispan.tls say how to reach it.';

export interface Timeouts {
  /**
   * How long the server may send nothing while a request is pending. It is read on each tick of a one-second timer and
   * counted in those ticks, so that a pause of this process does not count against the server.
   */
  silenceTimeoutSeconds: number;
}

export const DEFAULT_TIMEOUTS: Readonly<Timeouts> = { silenceTimeoutSeconds: 5 };

/** The server's own answer to one request. The connection is still good. */
export class ServerError extends Error {}

interface Pending {
  request: Request<unknown>;
  resolve(reply: unknown): void;
  reject(error: Error): void;
}

/** One socket to one server, for one cache. Requests are pipelined; it dies for good at the first doubt. */
export class Connection {
  topology: Topology | undefined;
  onTopology: () => void = () => {};
  onEvent: (listenerId: Buffer, key: Buffer, op: Op) => void = () => {};
  onDeath: (error: Error) => void = () => {};
  private failure: Error | undefined;
  private readonly socket: Socket;
  private readonly pending = new Map<number, Pending>();
  private readonly watch: NodeJS.Timeout;
  private silentTicks = 0;
  private lastId = 0;
  readonly address: Address;
  private readonly cache: string;

  constructor(address: Address, cache: string, tls: ConnectionOptions | undefined, timeouts: Timeouts) {
    this.address = address;
    this.cache = cache;
    const stream = new MessageStream((reader) => this.readMessage(reader));
    this.socket = tls
      ? connectTls({ ...buildTlsOptions(address.host, tls), port: address.port })
      : connect(address);
    this.socket.setNoDelay();
    this.socket.on('error', (error) => this.die(messageOf(error)));
    this.socket.on('close', () => this.die('the connection closed'));
    this.socket.on('data', (chunk: Buffer) => {
      this.silentTicks = 0;
      try {
        stream.push(chunk);
      } catch (error) {
        this.die(`its reply makes no sense as Hot Rod (${messageOf(error)})`);
      }
    });
    this.watch = setInterval(() => {
      if (this.pending.size > 0 && ++this.silentTicks > timeouts.silenceTimeoutSeconds)
        this.die(`no answer in ${timeouts.silenceTimeoutSeconds} s`);
    }, 1000);
  }

  get alive(): boolean {
    return !this.failure;
  }

  send<T>(request: Request<T>): Promise<T> {
    if (this.failure) return Promise.reject(this.failure);
    const id = ++this.lastId;
    const { opcode, cacheless, mediaTypes = NO_MEDIA_TYPES, body = [] } = request;
    const header = [
      Buffer.from([REQUEST_MAGIC, ...varint(id), VERSION, opcode]),
      sized(cacheless ? '' : this.cache),
      Buffer.from([0, cacheless ? BASIC_CLIENT : HASH_AWARE_CLIENT]),
      varint(this.topology?.id ?? NO_TOPOLOGY),
      mediaTypes,
    ];
    if (!this.socket.writableCorked) {
      this.socket.cork();
      process.nextTick(() => this.socket.uncork());
    }
    this.socket.write(Buffer.concat([...header, ...body]));
    return new Promise((resolve, reject) => this.pending.set(id, { request, resolve, reject }));
  }

  close(): void {
    this.onDeath = () => {};
    this.die('the sidecar closed the connection');
  }

  private die(cause: string): void {
    if (this.failure) return;
    this.failure = new ProblemError(
      `Infinispan at ${addressText(this.address)} cannot be reached: ${cause}`,
      FIX,
    );
    clearInterval(this.watch);
    this.socket.destroy();
    for (const { reject } of this.pending.values()) reject(this.failure);
    this.pending.clear();
    this.onDeath(this.failure);
  }

  /** Runs again from the start when more bytes arrive, so it acts only after its last read. */
  private readMessage(reader: Reader): void {
    if (reader.byte() !== REPLY_MAGIC) throw new Error('a message has the wrong first byte');
    const [id, opcode, status] = [reader.varint(), reader.byte(), reader.byte()];
    const topology = reader.byte() === 0 ? undefined : readTopology(reader);
    if (opcode >= CREATED && opcode <= EXPIRED) {
      this.readEvent(reader, opcode <= MODIFIED ? 'add' : 'delete');
      return;
    }

    const pending = this.pending.get(id);
    if (opcode === ERROR) {
      const error = new ServerError(reader.text());
      if (!pending) throw error;
      pending.reject(error);
    } else {
      if (!pending || opcode !== pending.request.opcode + 1) throw new Error('a reply matches no request');
      if (status !== 0 && status !== pending.request.otherStatus)
        throw new Error(`a reply has status ${status}`);
      pending.resolve(pending.request.readReply(reader, status));
    }
    this.pending.delete(id);
    if (topology && topology.id !== this.topology?.id) {
      this.topology = topology;
      this.onTopology();
    }
  }

  private readEvent(reader: Reader, op: Op): void {
    const listenerId = reader.bytes();
    const [custom, _retried, key] = [reader.byte(), reader.byte(), reader.bytes()];
    if (custom !== 0) throw new Error('an event has a custom form');
    if (op === 'add') reader.take(8);
    if (this.alive) this.onEvent(listenerId, key, op);
  }
}
