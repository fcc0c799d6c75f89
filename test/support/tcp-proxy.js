import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const REMEMBERED_BYTES = 16_384;

/** A proxy in front of a loopback port, for the faults of a network. */
export async function startTcpProxy(targetPort) {
  const links = new Set();
  let refusing = false;
  let swallows = () => false;
  let pieceBytes = Infinity;

  async function relay(from, to, link) {
    try {
      for await (const chunk of from) {
        if (from === link.client && link.sent.length < REMEMBERED_BYTES)
          link.sent += chunk.toString('latin1');
        link.swallowed ||= swallows(link);
        for (let rest = chunk; rest.length > 0 && !link.swallowed;) {
          const piece = rest.subarray(0, pieceBytes);
          rest = rest.subarray(piece.length);
          await new Promise((written) => to.write(piece, written));
          // Without a pause the receiver reads the pieces as one.
          if (pieceBytes !== Infinity) await sleep(1);
        }
      }
    } catch {
      // A reset ends the link like any other close.
    }
    if (!link.swallowed) to.destroy();
  }

  function accept(client) {
    if (refusing) return client.destroy();
    const server = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    const link = { client, server, sent: '', swallowed: false };
    links.add(link);
    for (const socket of [client, server]) socket.on('error', () => {});
    Promise.all([relay(client, server, link), relay(server, client, link)]).then(() => links.delete(link));
  }

  function close(link) {
    link.client.destroy();
    link.server.destroy();
  }

  const listener = createServer({ noDelay: true }, accept).listen(0, '127.0.0.1');
  await once(listener, 'listening');

  return {
    port: listener.address().port,

    /** Closes every connection, and each new one until `restore`. */
    cut() {
      refusing = true;
      links.forEach(close);
    },

    /**
     * Makes connections half-open: their sockets stay, their traffic is dropped. `predicate` picks among
     * present and future connections by `{sent}`, the text that the client began with.
     */
    swallow(predicate = () => true) {
      swallows = predicate;
      for (const link of links) link.swallowed ||= predicate(link);
    },

    /**
     * Lets new connections work. A swallowed one has lost bytes, so it stays silent until its client
     * gives up, as behind a firewall that forgot it; `cut` closes it.
     */
    restore() {
      refusing = false;
      swallows = () => false;
    },

    /** Passes traffic on in pieces of at most `bytes`; `Infinity` ends that. */
    fragment(bytes) {
      pieceBytes = bytes;
    },

    async stop() {
      links.forEach(close);
      await new Promise((closed) => listener.close(closed));
    },
  };
}
