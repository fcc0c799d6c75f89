import type { ErrorReply } from './replies.ts';

const TOKEN = 'grid-river-token';

/** Kept for this tab only. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value: string) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

/** `status` is undefined if nothing answered. */
export class CallError extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }

  /** It may pass by itself. */
  get isOutage(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }

  static from(thrown: unknown): CallError {
    if (thrown instanceof CallError) return thrown;
    return new CallError(thrown instanceof Error ? thrown.message : String(thrown), 400);
  }
}

/** A number that a double would change, such as a 64-bit id, keeps its digits through `JSON.stringify`. */
const keepDigits = (_key: string, value: unknown, { source }: { source?: string } = {}) =>
  typeof value === 'number' && source && String(value) !== source ? JSON.rawJSON(source) : value;

/** Paths are relative, so that a proxy may serve the sidecar under a prefix. */
export const riverPath = (name: string, rest: string) => `_river/${encodeURIComponent(name)}/${rest}`;

interface CallOptions {
  /** Sent as typed. */
  body?: string;
  signal?: AbortSignal;
  /** For replies that hold users' documents. */
  exact?: boolean;
}

/** `Reply` is the route's type in replies.ts. */
export async function call<Reply>(
  method: Method,
  path: string,
  { body, signal, exact }: CallOptions = {},
): Promise<Reply> {
  const headers: HeadersInit = token.get() ? { authorization: `Bearer ${token.get()}` } : {};
  let reply: Response;
  let text: string;
  try {
    reply = await fetch(path, { method, body, signal, headers, cache: 'no-store' });
    text = await reply.text();
  } catch {
    throw new CallError('The sidecar does not answer.');
  }
  if (!reply.headers.get('content-type')?.startsWith('application/json'))
    throw new CallError(`Something other than the sidecar answered, with HTTP ${reply.status}.`);
  const answer: unknown = JSON.parse(text, exact ? keepDigits : undefined);
  if (reply.ok) return answer as Reply;
  throw new CallError((answer as ErrorReply).error?.reason ?? `HTTP ${reply.status}`, reply.status);
}
