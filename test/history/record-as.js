import { pino } from 'pino';
import { History } from '../../src/history/history.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { until } from '../support/until.js';

/** Records events for a registered river, as a sidecar called `node` would. */
export async function recordAs(node, { name, namespace, search, server }, events) {
  const { registered } = await search('GET', `/${namespace}/_source/${name}`);
  const store = new StateStore(parseRedisUrl(server.url), namespace, pino({ enabled: false }));
  await until(() => !store.problem);
  const history = new History(store, name, node, registered);
  for (const event of events) history.record(event);
  await history.write();
  store.close();
}
