import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type ClientOptions, UndiciConnection } from '@elastic/elasticsearch';
import { messageOf } from '../support/problem.ts';
import { unlessAborted } from '../support/waiting.ts';

type Request = Parameters<UndiciConnection['request']>;

/** The provider keeps its credentials, and renews them five minutes before they expire. */
async function loadSigner(region: string) {
  const [{ SignatureV4 }, { Hash }, { defaultProvider }] = await Promise.all([
    import('@smithy/signature-v4'),
    import('@smithy/hash-node'),
    import('@aws-sdk/credential-provider-node'),
  ]);
  const credentials = defaultProvider({ clientConfig: { region } });
  return new SignatureV4({ service: 'es', region, credentials, sha256: Hash.bind(null, 'sha256') });
}

/** A connection class for the Elasticsearch client that signs each request with AWS Signature Version 4. */
export function createSigningConnection(region: string): ClientOptions['Connection'] {
  let signer: ReturnType<typeof loadSigner> | undefined;

  async function signatureHeaders(url: URL, { method, path, querystring, body }: Request[0]) {
    signer ??= loadSigner(region);
    try {
      const signed = await (await signer).sign({
        method,
        protocol: url.protocol,
        hostname: url.hostname,
        path: url.pathname.replace(/\/$/, '') + path,
        query: Object.fromEntries(new URLSearchParams(querystring)),
        headers: { host: url.host },
        body: body ?? undefined,
      });
      return signed.headers;
    } catch (error) {
      throw new Error(
        `there are no AWS credentials to sign with (${messageOf(error)}); see docs/security.md`,
      );
    }
  }

  class SigningConnection extends UndiciConnection {
    // biome-ignore lint/suspicious/noExplicitAny: the base method is overloaded, and SearchClient always asks for a stream
    override async request(params: Request[0], options: Request[1]): Promise<any> {
      const signing = signatureHeaders(this.url, params);
      const signature = await (options.signal ? unlessAborted(signing, options.signal) : signing);
      const reply = await super.request({ ...params, headers: { ...params.headers, ...signature } }, options);
      const sessionToken = signature['x-amz-security-token'];
      if (reply.statusCode !== 403 || !sessionToken) return reply;
      // To refuse a signature, AWS quotes the signed headers.
      const refusal = (await text(reply.body as unknown as Readable))
        .replaceAll('\\/', '/')
        .replaceAll(sessionToken, '***');
      return { ...reply, body: Readable.from([Buffer.from(refusal)]) };
    }
  }
  // The client's ES module declarations type this option as a module namespace, not as the class in it.
  return SigningConnection as unknown as ClientOptions['Connection'];
}
