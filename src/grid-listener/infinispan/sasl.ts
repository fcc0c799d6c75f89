import { createHash, createHmac, pbkdf2, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { ProblemError } from '../../support/problem.ts';
import { type Connection, ServerError } from './connection.ts';
import { authenticate, listMechanisms } from './requests.ts';
import { type InfinispanSettings, MECHANISMS } from './settings.ts';

const MAX_ITERATIONS = 1_000_000;

export async function logIn(connection: Connection, settings: InfinispanSettings, password: string) {
  const { username = '', saslMechanism, tls } = settings;
  const offered = await connection.send(listMechanisms);
  // PLAIN sends the password itself, so without TLS it is used only when asked for by name.
  const usable = saslMechanism ? [saslMechanism] : MECHANISMS.filter((name) => tls || name !== 'PLAIN');
  const mechanism = usable.find((name) => offered.includes(name));
  if (!mechanism) {
    throw offered.length === 0
      ? new ProblemError(
          'Infinispan has authentication turned off',
          'Remove infinispan.username and password.',
        )
      : new ProblemError(
          `Infinispan offers the SASL mechanisms ${offered.join(', ')}, and the river may use ${usable.join(', ')}`,
          `Set infinispan.saslMechanism to one that the server offers, out of ${MECHANISMS.join(', ')}.`,
        );
  }
  const exchange = (response: string) => connection.send(authenticate(mechanism, response));
  try {
    if (mechanism === 'PLAIN') await exchange(`\0${username}\0${password}`);
    else await scram(mechanism.replace('SCRAM-SHA-', 'sha'), username, password, exchange);
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    throw new ProblemError(
      `Infinispan refused the login of "${username}" by ${mechanism}: ${error.message.split('\n')[0]}`,
      'Check infinispan.username and infinispan.password.',
    );
  }
}

/** RFC 5802, without channel binding. */
async function scram(
  digest: string,
  username: string,
  password: string,
  exchange: (response: string) => Promise<string>,
): Promise<void> {
  const hash = (data: Buffer) => createHash(digest).update(data).digest();
  const hmac = (key: Buffer, text: string) => createHmac(digest, key).update(text).digest();
  const nonce = randomBytes(18).toString('base64');
  const name = username.normalize('NFKC').replaceAll('=', '=3D').replaceAll(',', '=2C');
  const opening = `n=${name},r=${nonce}`;

  const challenge = await exchange(`n,,${opening}`);
  const [, jointNonce, salt = '', iterations] = /^r=([^,]+),s=([^,]+),i=([1-9]\d*)/.exec(challenge) ?? [];
  if (!jointNonce?.startsWith(nonce) || Number(iterations) > MAX_ITERATIONS)
    throw new ServerError(`its challenge is malformed or asks for more than ${MAX_ITERATIONS} iterations`);

  const salted = await promisify(pbkdf2)(
    password.normalize('NFKC'),
    Buffer.from(salt, 'base64'),
    Number(iterations),
    hash(Buffer.alloc(0)).length,
    digest,
  );
  const closing = `c=${btoa('n,,')},r=${jointNonce}`;
  const transcript = [opening, challenge, closing].join(',');
  const clientKey = hmac(salted, 'Client Key');
  const proof = hmac(hash(clientKey), transcript).map((byte, at) => byte ^ clientKey.readUInt8(at));

  const verdict = await exchange(`${closing},p=${Buffer.from(proof).toString('base64')}`);
  if (verdict.split(',')[0] !== `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`)
    throw new ServerError('the server did not prove that it knows the password');
}
