import { describe, expect, it } from 'vitest';
import { until } from '../../support/until.js';
import { readAll, scanAll } from '../conformance.js';
import { at, listen, problemOf, readLines } from './open-grid.js';
import { filled, server } from './shared-server.js';

describe('TLS', () => {
  const pem = ({ cert, key }) => ({ cert, key });

  it('carries events, scans and reads, with or without a client certificate', async () => {
    const { ca, client } = server.certificates;
    const { cache, open } = await filled([]);
    for (const section of [
      { address: at(server.tlsPort), tls: { ca: ca.cert } },
      { address: at(server.mutualPort), tls: { ca: ca.cert, ...pem(client), servername: 'localhost' } },
    ]) {
      const grid = open(section);
      const heard = await listen(grid);
      await cache.put([[1, section.address]]);
      await until(() => heard.ids.has('1'));
      expect(await readLines(grid, [...(await scanAll(grid))])).toEqual({ 1: `bytes ${section.address}` });
    }
  });

  it('that is set wrongly is a problem that points to it, without the key', async () => {
    const { ca, client } = server.certificates;
    const { open } = await filled([[1, 'a']]);
    for (const [port, tls] of [
      [server.tlsPort, false],
      [server.tlsPort, true],
      [server.port, { ca: ca.cert }],
      [server.tlsPort, { ca: ca.cert, servername: 'other.example' }],
      [server.mutualPort, { ca: ca.cert }],
      [server.mutualPort, { ca: ca.cert, key: client.key }],
      [server.mutualPort, { ca: ca.cert, cert: ca.cert, key: client.key }],
    ]) {
      const problem = JSON.stringify(await problemOf(readAll(open({ address: at(port), tls }), ['1'])));
      expect(problem).toContain('coherence.tls');
      expect(problem).not.toContain(client.key.split('\n')[1]);
    }
  });
});
