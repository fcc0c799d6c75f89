import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { z } from 'zod';
import { messageOf, ProblemError } from '../support/problem.ts';
import type { Reveal } from '../support/secrets.ts';
import type { tlsSetting } from './cluster-settings.ts';

export interface Address {
  host: string;
  port: number;
}

export const addressText = ({ host, port }: Address) => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** The same addresses in another order name the same cluster. */
export const addressIdentity = (addresses: Address[]) => [...new Set(addresses.map(addressText))].sort();

export function tlsOptions(tls: z.output<typeof tlsSetting>, reveal: Reveal): ConnectionOptions | undefined {
  if (typeof tls === 'boolean') return tls ? {} : undefined;
  const { servername, ...pems } = tls;
  const revealed = Object.entries(pems).map(([name, pem]) => [name, pem && reveal(pem)]);
  try {
    return {
      secureContext: createSecureContext(Object.fromEntries(revealed)),
      ...(servername && { servername }),
    };
  } catch (error) {
    throw new ProblemError(
      `The river's tls settings cannot be used: ${messageOf(error)}`,
      'Give ca, cert and key as PEM text, not as paths; the key must be unencrypted and match the cert.',
    );
  }
}

interface Link {
  readonly alive: boolean;
  close(): void;
}

/** One connection for many callers, opened when first used and again after it died. */
export class SharedLink<T extends Link> {
  private current: T | undefined;
  private opening: Promise<T> | undefined;
  private closed = false;
  private readonly open: () => Promise<T>;

  constructor(open: () => Promise<T>) {
    this.open = open;
  }

  get live(): T | undefined {
    return this.current?.alive ? this.current : undefined;
  }

  async get(): Promise<T> {
    if (this.closed) throw new Error('The grid is closed');
    if (this.live) return this.live;
    this.opening ??= this.reopen().finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  close(): void {
    this.closed = true;
    this.current?.close();
  }

  private async reopen(): Promise<T> {
    this.current = await this.open();
    if (this.closed) this.current.close();
    return this.current;
  }
}
