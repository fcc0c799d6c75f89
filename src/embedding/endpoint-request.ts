import type { EmbedStep } from '../document/embed/settings.ts';
import { messageOf, ProblemError } from '../support/problem.ts';

const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const MAX_WAIT_MS = 3_600_000;
const MAX_MESSAGE_LENGTH = 300;
const CHECK_URL = 'Check that the url is that of an OpenAI-compatible embeddings endpoint.';

const FIXES: Record<number, string> = {
  401: 'Give the embed step a valid apiKey.',
  403: 'Give the embed step an apiKey that may use this model.',
  404: 'Check the url and the model of the embed step.',
  429: 'Look at your quota, or lower the concurrency of the embed step. The river keeps trying.',
};

interface ErrorBody {
  serverMessage: string;
  /** The part that status shows for an outage. */
  detail: string;
}

/** The endpoint answered, and gave no vectors. */
export class EndpointRefusal extends ProblemError {
  readonly status: number;
  /** The error message in the response body, without secrets. */
  readonly serverMessage: string;
  /** How long it asks to be left alone. */
  readonly waitMs: number;

  constructor(place: string, status: number, { detail, serverMessage }: ErrorBody, waitMs: number) {
    const fix =
      status >= 500
        ? 'Look at that server. The river keeps trying.'
        : 'Check the settings of the embed step.';
    super(`${place} answers HTTP ${status}${detail && `: ${detail}`}`, FIXES[status] ?? fix);
    this.status = status;
    this.serverMessage = serverMessage;
    this.waitMs = waitMs;
  }
}

/** Providers publish a base URL such as `https://api.openai.com/v1`, and users copy that. */
function endpointOf(text: string): URL {
  const url = new URL(text);
  const path = url.pathname.replace(/\/+$/, '') || '/v1';
  if (/\/(v\d\w*|openai)$/.test(path)) url.pathname = `${path}/embeddings`;
  return url;
}

/** Returns the model and its origin, as the subject of an error message. */
export const describeEndpoint = ({ model, url }: EmbedStep) =>
  `The model "${model}" at ${new URL(url as string).origin}`;

function waitIn(headers: Headers): number {
  const text = headers.get('retry-after') ?? '';
  const ms =
    Number(headers.get('retry-after-ms')) ||
    (/^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now());
  return Math.min(ms || 0, MAX_WAIT_MS);
}

function parsed(body: string) {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** An outage's `detail` is the error code, since such messages repeat parts of the key or change with each request. */
function parseErrorBody(status: number, body: string, secrets: string[]): ErrorBody {
  const { error, message, detail } = parsed(body) ?? {};
  const redactSecrets = (value: unknown) =>
    typeof value === 'string'
      ? secrets.reduce((text, secret) => text.replaceAll(secret, '***'), value).slice(0, MAX_MESSAGE_LENGTH)
      : '';
  const serverMessage = redactSecrets(error?.message ?? error ?? message ?? detail);
  const isAboutRequest = [400, 404, 413, 422].includes(status);
  return { serverMessage, detail: isAboutRequest ? serverMessage : redactSecrets(error?.code) };
}

async function bodyOf({ body }: Response): Promise<string> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of body ?? []) {
    size += part.length;
    if (size > MAX_REPLY_BYTES) throw new Error(`its reply has over ${MAX_REPLY_BYTES} bytes`);
    parts.push(part);
  }
  return Buffer.concat(parts).toString();
}

/** Undefined unless there is one for each text. They may come in any order. */
function vectorsIn(body: string, count: number): unknown[][] | undefined {
  const data = parsed(body)?.data;
  if (!Array.isArray(data) || data.length !== count) return undefined;
  const vectors = Array.from<unknown[]>({ length: count });
  for (const [at, item] of data.entries()) vectors[item?.index ?? at] = item?.embedding;
  const isVector = (each: unknown) => Array.isArray(each) && each.length > 0;
  return vectors.every(isVector) ? vectors : undefined;
}

/** One request. It rejects with a ProblemError that holds no secret. */
export async function requestVectors(
  step: EmbedStep,
  key: string | undefined,
  input: string[],
  closing: AbortSignal,
): Promise<unknown[][]> {
  const { url, model, dimensions, timeout = DEFAULT_TIMEOUT_MS } = step;
  const endpoint = endpointOf(url as string);
  const place = describeEndpoint(step);
  // The error of `fetch` would repeat it.
  if (key && !/^[!-~]+$/.test(key))
    throw new ProblemError(
      `${place} has an apiKey with a space, a line break or another sign that no key has`,
      'Copy the key again.',
    );
  const expiry = new AbortController();
  using _timer = setTimeout(() => expiry.abort(), timeout);
  const signal = AbortSignal.any([closing, expiry.signal]);
  let reply: Response;
  let body: string;
  try {
    reply = await fetch(endpoint, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, input, dimensions }),
      // The texts are for this server alone.
      redirect: 'manual',
      signal,
    });
    body = await bodyOf(reply);
  } catch (error) {
    if (signal.aborted)
      throw new ProblemError(
        `${place} gives no answer within ${timeout / 1000} s`,
        'Look at that server. If it is only slow, raise the timeout of the embed step, or lower its batchSize or concurrency.',
      );
    throw new ProblemError(
      `${place} cannot be reached: ${messageOf((error as Error).cause ?? error)}`,
      'Check that it is running and that the url of the embed step is right. The river keeps trying.',
    );
  }
  const { ok, status, headers } = reply;
  const secrets = [key ?? '', ...endpoint.searchParams.values()].filter(Boolean);
  if (!ok) throw new EndpointRefusal(place, status, parseErrorBody(status, body, secrets), waitIn(headers));
  const vectors = vectorsIn(body, input.length);
  if (!vectors) throw new ProblemError(`${place} does not answer with a vector for each text`, CHECK_URL);
  return vectors;
}
