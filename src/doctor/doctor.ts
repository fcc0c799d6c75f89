import PQueue from 'p-queue';
import { parseJson } from '../document/json.ts';
import { Models } from '../embedding/models.ts';
import type { Diagnosis } from '../replies/sidecar.ts';
import { define } from '../river/definition/definition.ts';
import { checkFormat, type RiverRecord } from '../river/registry/record.ts';
import { MAX_RIVERS } from '../river/registry/registry.ts';
import type { ReadingServices } from '../river/sync/services.ts';
import { openSource } from '../river/sync/source/open-source.ts';
import { UserCode } from '../sandbox/user-code.ts';
import { RecordIndex } from '../search-index/record-index.ts';
import { SearchClient } from '../search-index/search-client.ts';
import type { Settings } from '../settings.ts';
import { secretReader } from '../support/secrets.ts';
import { type Check, failureOf, findingsOf, ok, type Verdict } from './finding.ts';
import { checkFeed, checkRiver, type RiverToCheck } from './river-checks.ts';
import { checkHealth, checkNodes, checkPrivileges, REGISTRY_NEEDS } from './search-checks.ts';
import { checkStateStore } from './state-store-checks.ts';

export type { Diagnosis };

const RIVERS_AT_ONCE = 8;

function readingServices({ search, modules, models, secrets, redis, namespace }: Settings): ReadingServices {
  const reveal = secretReader(secrets);
  return {
    search: new SearchClient(search),
    userCode: new UserCode({ modulesDirectory: modules }),
    models: new Models(reveal, models),
    gridContext: { reveal, defaultRedis: redis, namespace },
  };
}

/** Gives the registered rivers, or undefined if the server cannot be used. */
async function checkSearch(check: Check, search: SearchClient, namespace: string) {
  const records = new RecordIndex<RiverRecord>(search, namespace, MAX_RIVERS);
  let names: string[] = [];
  const answers = await check('connection', async () => {
    names = [...(await records.list()).keys()].sort();
    return ok(`rivers registered in "${namespace}": ${names.length}`);
  });
  if (!answers) return undefined;
  if (search.pool.nodes.length > 1) await check('nodes', () => checkNodes(search));
  await check('health', () => checkHealth(search));
  await check('privileges', () => checkPrivileges(search, [namespace], REGISTRY_NEEDS));
  return names.map((name) => ({
    name,
    async read() {
      const { record } = (await records.get(name)) ?? {};
      if (!record?.current) throw new Error('The river was deleted a moment ago');
      checkFormat(name, record);
      return parseJson(record.current.document);
    },
  }));
}

/** With no river to go by, only a warning: the grid may well be another server. */
function checkDefaultFeed(namespace: string, services: ReadingServices): Promise<Verdict> {
  const definition = define('doctor', { type: 'redis', redis: { keys: `${namespace}:doctor:*` } });
  return checkFeed(openSource(definition, services.gridContext)).catch((error) => ({
    ...failureOf(error),
    result: 'warn',
  }));
}

/** Checks the servers and the given rivers, or else the registered ones. It needs no sidecar, and stores nothing. */
export async function diagnose(settings: Settings, given?: RiverToCheck[]): Promise<Diagnosis> {
  const { namespace } = settings;
  const services = readingServices(settings);
  await using cleanup = new AsyncDisposableStack();
  const { search: searchClient, userCode, models } = services;
  cleanup.defer(
    async () => void (await Promise.allSettled([searchClient.close(), userCode.close(), models.close()])),
  );
  let registered: RiverToCheck[] | undefined;
  const [redis, search] = await Promise.all([
    findingsOf('Redis', (check) => checkStateStore(check, settings)),
    findingsOf('Elasticsearch', async (check) => {
      registered = await checkSearch(check, services.search, namespace);
    }),
  ]);
  const rivers = given ?? registered ?? [];
  if (rivers.length === 0 && redis[0]?.result === 'ok')
    redis.push(
      ...(await findingsOf('Redis', (check) => check('feed', () => checkDefaultFeed(namespace, services)))),
    );
  const ofRivers = await new PQueue({ concurrency: RIVERS_AT_ONCE }).addAll(
    rivers.map(
      (river) => () =>
        findingsOf(`river ${river.name}`, (check) => checkRiver(check, river, services, !!registered)),
    ),
  );
  const findings = [...redis, ...search, ...ofRivers.flat()];
  return { passed: findings.every(({ result }) => result !== 'fail'), findings };
}
