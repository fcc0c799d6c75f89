import type { Redis } from 'ioredis';
import { ProblemError } from '../support/problem.ts';
import { hello } from './dial.ts';
import type { Address, RedisEndpoint } from './endpoint.ts';

export interface Primary extends Address {
  /** Its slot ranges in a Cluster, as `CLUSTER NODES` lists them. */
  slots: string[];
}

export interface Topology {
  primaries: Primary[];
  /** Every node that could tell the topology next time. */
  nodes: Address[];
}

export async function clusterTopology(node: Redis, endpoint: RedisEndpoint): Promise<Topology> {
  const topology: Topology = { primaries: [], nodes: [] };
  for (const line of String(await node.cluster('NODES'))
    .trim()
    .split('\n')
    .sort()) {
    const [, location = '', flagList = '', ...rest] = line.trim().split(' ');
    const [, ip, port, hostname] = /^(.*):(\d+)@\d+(?:,([^,]*))?/.exec(location) ?? [];
    const flags = flagList.split(',');
    if (flags.includes('handshake') || flags.includes('noaddr')) continue;
    const address = {
      host: (endpoint.tls && hostname) || ip || (node.options.host as string),
      port: Number(port),
    };
    const slots = rest.slice(5).filter((range) => !range.startsWith('['));
    topology.nodes.push(address);
    // A primary without slots counts, since it takes writes as soon as it imports one.
    if (flags.includes('master') && (slots.length > 0 || !flags.includes('fail'))) {
      topology.primaries.push({ ...address, slots });
    }
  }
  return topology;
}

export async function sentinelTopology(sentinel: Redis, masterName: string): Promise<Topology> {
  const reply = (await sentinel.call('SENTINEL', 'get-master-addr-by-name', masterName)) as string[] | null;
  if (!reply) {
    throw new ProblemError(
      `The sentinel knows no master named "${masterName}"`,
      'Use a name that SENTINEL MASTERS lists in the URL.',
    );
  }
  return { primaries: [{ host: reply[0] as string, port: Number(reply[1]), slots: [] }], nodes: [] };
}

/** A replica may lag or be cut off without a sign. Worded like Redis's own refusal, which has the same fix. */
export async function requirePrimary(node: Redis): Promise<void> {
  // Dragonfly says `slave`.
  if (['replica', 'slave'].includes((await hello(node)).get('role') as string))
    throw new Error('READONLY it is a replica');
}
