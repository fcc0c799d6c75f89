import { ReplyError } from 'ioredis';
import { isDenial } from '../../redis/dial.ts';

/** Returns the reply, or undefined if the command is forbidden or unknown. */
export const unlessDenied = <T>(reply: Promise<T>) =>
  reply.catch((error) => (isDenial(error) ? undefined : Promise.reject(error)));

/** Returns the reply, or undefined for any error reply. Rejects if the connection fails. */
export const unlessRejected = <T>(reply: Promise<T>) =>
  reply.catch((error) => (error instanceof ReplyError ? undefined : Promise.reject(error)));
