import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';

const passThrough = (request, forward) => forward(request);

// Bodies are buffered and may be replaced, so their length is worked out anew.
function framed(headers, body) {
  const { 'transfer-encoding': _chunked, connection: _connection, host: _host, ...rest } = headers;
  return { ...rest, 'content-length': Buffer.byteLength(body) };
}

/** A proxy in front of an HTTP server, to hold, delay, repeat, alter or refuse requests. */
export async function startHttpProxy(targetUrl, { port = 0 } = {}) {
  let interceptor = passThrough;

  function send({ method, path, headers, body }) {
    return new Promise((resolve, reject) => {
      httpRequest(targetUrl, { method, path, headers: framed(headers, body) }, (reply) => {
        const answer = (bytes) => ({
          status: reply.statusCode,
          headers: reply.headers,
          body: bytes.toString(),
        });
        buffer(reply).then(answer).then(resolve, reject);
      })
        .on('error', reject)
        .end(body);
    });
  }

  async function handle(incoming, outgoing) {
    // Interceptors read replies as text, so none may be compressed.
    const { 'accept-encoding': _encodings, ...headers } = incoming.headers;
    const body = (await buffer(incoming)).toString();
    const request = { method: incoming.method, path: incoming.url, headers, body };
    const reply = await interceptor(request, (changes) => send({ ...request, ...changes }));
    const text = typeof reply.body === 'object' ? JSON.stringify(reply.body) : (reply.body ?? '');
    outgoing.writeHead(reply.status, framed(reply.headers ?? { 'content-type': 'application/json' }, text));
    outgoing.end(text);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    handle(incoming, outgoing).catch(() => outgoing.destroy());
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,

    /**
     * `handler({method, path, headers, body}, forward)` answers each request from now on with
     * `{status, headers, body}`. Bodies are text (an answer's may be an object). `forward(changes?)` asks the
     * real server, also after the client has gone. Throwing drops the connection. No handler ends the fault.
     */
    intercept(handler) {
      interceptor = handler ?? passThrough;
    },

    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
