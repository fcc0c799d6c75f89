import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { parseJson } from '../document/json.ts';
import { DEFAULTS } from '../settings/defaults.ts';
import { givenAuthority, givenToken } from '../settings/given-files.ts';
import { messageOf } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';
import { addSecretSetting, keepSecretsOutOfUsageErrors, setting } from './options.ts';

export interface ClientOptions {
  url?: string;
  host: string;
  port: string;
  token?: string;
  tokenFile?: string;
  ca?: string;
  json?: boolean;
}

/** A subcommand that talks to a sidecar's REST API. */
export function clientCommand(parent: Command, usage: string, description: string): Command {
  const command = parent
    .command(usage)
    .description(description)
    .addOption(setting('--url <url>', `of any sidecar (default: http://${DEFAULTS.host}:${DEFAULTS.port})`))
    .addOption(setting('--host <host>', 'instead of --url').default(DEFAULTS.host).hideHelp())
    .addOption(setting('--port <port>', 'instead of --url').default(String(DEFAULTS.port)).hideHelp());
  keepSecretsOutOfUsageErrors(command);
  return addSecretSetting(command, 'token', "the sidecar's bearer token")
    .addOption(setting('--ca <file>', "the CA of the sidecar's certificate, as PEM"))
    .option('--json', 'print the reply as JSON');
}

export const riverPath = (name: string, rest = '') => `/_river/${encodeURIComponent(name)}${rest}`;

function fixFor(url: URL, reason: string): string {
  if (/certificate/i.test(reason))
    return 'Give the CA that signed its certificate with --ca, and use a host name that the certificate lists.';
  if (/wrong version number|packet length too long/.test(reason))
    return 'It does not speak TLS: use http:// in --url.';
  if (url.protocol === 'http:' && /hang up|ECONNRESET/.test(reason))
    return 'If it was started with --tls-cert, use https:// in --url.';
  return 'Start one with "grid-river serve", or give --url.';
}

/** Rejects with a Refusal for an error reply. Not `fetch`, which gives up on a reply after five minutes. */
export async function call<T>(
  options: ClientOptions,
  method: string,
  path: string,
  body?: string | Buffer,
): Promise<T> {
  const address =
    options.url ?? `${options.host.includes(':') ? `[${options.host}]` : options.host}:${options.port}`;
  const base = address.includes('://') ? address : `${options.ca ? 'https' : 'http'}://${address}`;
  if (!/^https?:/.test(base) || !URL.canParse(base)) throw new Error('--url must look like http://HOST:PORT');
  const url = new URL(base);
  const token = givenToken(options);
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const ca = givenAuthority('--ca', options.ca);
  const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
  let reply: IncomingMessage;
  let content: string;
  try {
    [reply] = await once(
      send(url, { method, headers, ca, path: url.pathname.replace(/\/$/, '') + path }).end(body),
      'response',
    );
    content = await text(reply);
  } catch (error) {
    const reason = messageOf(error).trim();
    throw new Error(`No sidecar answers at ${url.origin} (${reason}). ${fixFor(url, reason)}`);
  }
  const status = reply.statusCode as number;
  if (!reply.headers['content-type']?.includes('json'))
    throw new Error(`${url.origin} answers HTTP ${status}, and not as a sidecar does. Check --url.`);
  const answer = parseJson(content) as T & { error?: { type: string; reason: string } };
  if (status < 300) return answer;
  throw new Refusal(status, answer.error?.type ?? 'unknown', answer.error?.reason ?? `HTTP ${status}`);
}
