import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { ErrorReply } from '../replies/common.ts';
import { ProblemError } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';

function refusalOf(error: FastifyError, request: FastifyRequest, log: Logger): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof ProblemError)
    return new Refusal(503, 'unavailable', `${error.problem.cause}. ${error.problem.fix}`);
  if (error.statusCode === 413) {
    return new Refusal(
      413,
      'body_too_large',
      `The body is over this route's limit of ${request.routeOptions.bodyLimit} bytes.`,
    );
  }
  if (error.statusCode !== undefined && error.statusCode < 500)
    return new Refusal(error.statusCode, 'invalid_request', error.message);
  if (!request.raw.socket.destroyed)
    log.error({ route: request.routeOptions.url, stack: error.stack }, 'a request failed');
  return new Refusal(500, 'internal_error', error.message);
}

/** Every error has one shape: `{"error": {"type", "reason"}, "status"}`. */
export function errorSender(log: Logger) {
  return (error: Error, request: FastifyRequest, reply: FastifyReply): void => {
    const { status, type, message } = refusalOf(error as FastifyError, request, log);
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    if ((status === 429 || status === 503) && !reply.hasHeader('retry-after')) reply.header('retry-after', 1);
    reply.code(status).send({ error: { type, reason: message }, status } satisfies ErrorReply);
  };
}
