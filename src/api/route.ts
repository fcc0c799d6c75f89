import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseTyped } from '../document/json.ts';
import { messageOf } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';

export const MAX_BODY_BYTES = 1024 * 1024;

export interface Call<Query> {
  /** Those that the route's URL names. */
  params: Record<'name' | 'id' | '*', string>;
  query: Query;
  /** The body as text, whatever its Content-Type. */
  text(): string;
  /** The body as JSON; undefined if there is none. */
  json(): unknown;
  /** Reserves memory for ids of the body, on a route with `usesMemoryBudget`. Throws a 429 Refusal if there is none. */
  reserveIds(idCount: number): void;
  /** Aborts when the client goes away or the sidecar stops. */
  signal: AbortSignal;
  reply: FastifyReply;
}

export interface Route<Shape extends z.ZodRawShape = z.ZodRawShape, Result = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: string;
  summary: string;
  query?: Shape;
  /** The schema that the handler checks the body against. */
  body?: z.ZodType;
  bodyLimit?: number;
  /** A call reserves memory for its body from the share of the river `:name`, and gets a 429 if there is none. */
  usesMemoryBudget?: boolean;
  /** The status of a success, unless the handler sets another. */
  status?: number;
  reply: z.ZodType;
  /** By each status that the handler may set instead. */
  otherReplies?: Record<number, z.ZodType>;
  /** Those that the reply may have, if it is not JSON. */
  mediaTypes?: string[];
  /** Needs no token. */
  open?: boolean;
  handle(call: Call<z.output<z.ZodObject<Shape>>>): Promise<Result>;
}

/** Has the compiler check the handler against the route's schemas. Replies are not checked at run time. */
export const route = <
  Shape extends z.ZodRawShape,
  Reply extends z.ZodType,
  OtherReply extends z.ZodType = never,
  const Result extends z.output<Reply> | z.output<OtherReply> = never,
>(
  definition: Route<Shape, Result> & { reply: Reply; otherReplies?: Record<number, OtherReply> },
) => definition as unknown as Route;

/** The reply of a route with `mediaTypes`. */
export const bytes = z.instanceof(Buffer);

/** A query parameter that is true when given bare, as in `?repair`. */
export const flag = (byDefault = false) =>
  z
    .stringbool({ truthy: ['true', '1', ''], falsy: ['false', '0'], error: 'must be true or false' })
    .default(byDefault);

export function bodyText({ body }: FastifyRequest): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(body as Buffer | undefined);
  } catch {
    throw new Refusal(400, 'invalid_body', 'The body is not UTF-8 text. Save the file as UTF-8.');
  }
}

export function bodyJson(request: FastifyRequest): unknown {
  const text = bodyText(request);
  try {
    return text.trim() === '' ? undefined : parseTyped(text);
  } catch (error) {
    throw new Refusal(400, 'invalid_json', `The body cannot be read as JSON: ${messageOf(error)}`);
  }
}
