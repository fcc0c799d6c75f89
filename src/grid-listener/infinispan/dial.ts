import { ProblemError } from '../../support/problem.ts';
import type { Reveal } from '../../support/secrets.ts';
import { type Address, tlsOptions } from '../cluster-link.ts';
import { Connection, ServerError, type Timeouts } from './connection.ts';
import { ping } from './requests.ts';
import { logIn } from './sasl.ts';
import type { InfinispanSettings } from './settings.ts';

/** A connection that is logged in and on which the cache exists. */
export async function dial(
  address: Address,
  settings: InfinispanSettings,
  reveal: Reveal,
  timeouts: Timeouts,
) {
  const connection = new Connection(address, settings.cache, tlsOptions(settings.tls, reveal), timeouts);
  try {
    if (settings.username !== undefined) await logIn(connection, settings, reveal(settings.password ?? ''));
    await connection.send(ping);
    return connection;
  } catch (error) {
    connection.close();
    throw explained(error, settings);
  }
}

/** Tries all configured servers at once, so that a silent one costs no time. */
export async function dialAny(
  settings: InfinispanSettings,
  reveal: Reveal,
  timeouts: Timeouts,
): Promise<Connection> {
  const attempts = settings.address.map((address) => dial(address, settings, reveal, timeouts));
  const first = await Promise.any(attempts).catch(({ errors }: AggregateError) => {
    throw errors.find((error) => !/cannot be reached/.test(error.message)) ?? errors[0];
  });
  for (const attempt of attempts) attempt.then((other) => other !== first && other.close()).catch(() => {});
  return first;
}

/** Gives the server's errors a fix where one is known. */
export function explained(error: unknown, { cache }: InfinispanSettings): unknown {
  if (!(error instanceof ServerError)) return error;
  const cause = `Infinispan answered: ${error.message.split('\n')[0]}`;
  if (/CacheNotFoundException/.test(error.message))
    return new ProblemError(`Infinispan has no cache "${cache}"`, 'Create it, or correct infinispan.cache.');
  if (/SecurityException/.test(error.message)) {
    return new ProblemError(
      cause,
      'Set infinispan.username and password to a user with the READ, BULK_READ and LISTEN permissions.',
    );
  }
  if (/EncodingException|MarshallingException/.test(error.message)) {
    return new ProblemError(
      `The keys of the cache "${cache}" cannot be sent. ${cause}`,
      'Encode the cache as application/x-protostream or text/plain, with String, Integer or Long keys.',
    );
  }
  return new ProblemError(cause, "See the Infinispan server's log.");
}
