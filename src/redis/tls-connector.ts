import { type ConnectionOptions, connect, type TLSSocket } from 'node:tls';
import { AbstractConnector } from 'ioredis';
import { buildTlsOptions } from '../support/tls-server-name.ts';

interface TlsConnectorOptions {
  host: string;
  port: number;
  tls: ConnectionOptions;
  disconnectTimeout: number;
}

/**
 * Opens the TLS socket of an ioredis connection, with the server name of that connection's host. The `tls` option
 * alone cannot do this: a Cluster passes the same value to all of its nodes, and so do BullMQ's duplicates.
 */
export class TlsConnector extends AbstractConnector {
  private readonly options: TlsConnectorOptions;

  constructor(options: unknown) {
    super((options as TlsConnectorOptions).disconnectTimeout);
    this.options = options as TlsConnectorOptions;
  }

  async connect(): Promise<TLSSocket> {
    const { host, port, tls } = this.options;
    const socket = connect({ ...buildTlsOptions(host, tls), port }).once('error', (error) => {
      this.firstError = error;
    });
    this.stream = socket;
    return socket;
  }
}
