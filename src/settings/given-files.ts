import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { messageOf } from '../support/problem.ts';

/** The error leaves the path out, as it may be the secret itself, given where its file was meant. */
function readGiven(flag: string, path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`${flag} must be the path of a readable file (${code})`);
  }
}

/** The secret that `FLAG` gives, or that is in the file which `FLAG-file` names. */
export function givenSecret(flag: string, value?: string, path?: string): string | undefined {
  if (value && path) throw new Error(`Give ${flag} or ${flag}-file, not both. Their variables count too.`);
  // Editors and `echo` add a line break, which also gets into a variable made from such a file.
  const secret = (path ? readGiven(`${flag}-file`, path) : value)?.replace(/[\r\n]+$/, '');
  if (path && !secret?.trim()) throw new Error(`${flag}-file names an empty file`);
  return secret || undefined;
}

export function givenToken({ token, tokenFile }: { token?: string; tokenFile?: string }): string | undefined {
  const text = givenSecret('--token', token, tokenFile)?.trim();
  if (text === undefined || /^[ -~]+$/.test(text)) return text;
  throw new Error('--token travels in a header, so it must be one line of ASCII characters');
}

/** Node ignores a CA that it cannot parse, and then blames the server's certificate. */
export function givenAuthority(flag: string, path?: string): string | undefined {
  if (!path) return undefined;
  const pem = readGiven(flag, path);
  try {
    new X509Certificate(pem);
  } catch {
    throw new Error(`${flag} must name a PEM file, with the line "-----BEGIN CERTIFICATE-----"`);
  }
  return pem;
}

/** The certificate and private key that `STEM-cert` and `STEM-key` name. */
export function givenIdentity(stem: string, certPath?: string, keyPath?: string) {
  if (!certPath && !keyPath) return undefined;
  if (!certPath || !keyPath) throw new Error(`${stem}-cert and ${stem}-key must be given together`);
  const identity = { cert: readGiven(`${stem}-cert`, certPath), key: readGiven(`${stem}-key`, keyPath) };
  try {
    createSecureContext(identity);
  } catch (error) {
    throw new Error(
      `${stem}-cert and ${stem}-key must name a PEM certificate and its own key, without a passphrase (${messageOf(error)})`,
    );
  }
  return identity;
}
