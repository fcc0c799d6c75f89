import { once } from 'node:events';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { onTestFinished } from 'vitest';

/**
 * Starts a TLS server on the loopback address `host`, until the running test ends. It forwards each connection to
 * `targetPort`, or else closes it after the first data. `serverNames` receives the SNI value (false for none) of each
 * connection on which the client sent data, which a client does only after it has accepted the certificate.
 */
export async function startTlsTerminator({ host = '127.0.0.1', targetPort, ...tlsOptions }) {
  const serverNames = [];
  const sockets = new Set();
  const server = createServer({ ALPNProtocols: ['http/1.1', 'h2'], ...tlsOptions }, (socket) => {
    socket.on('error', () => {});
    socket.once('data', () => {
      serverNames.push(socket.servername);
      if (!targetPort) socket.destroy();
    });
    if (targetPort) pipeline(socket, connect(targetPort, '127.0.0.1'), socket, () => {});
  });
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return {
    host,
    port,
    address: `${host.includes(':') ? `[${host}]` : host}:${port}`,
    serverNames,
    setCertificate: (contextOptions) => server.setSecureContext(contextOptions),
  };
}
