import type { Reveal } from '../../support/secrets.ts';
import { pause } from '../../support/waiting.ts';
import { EVENTS_UNDER_WAY_MS, type Feed, type FeedHandler } from '../grid.ts';
import type { TypedKeys } from '../typed-keys.ts';
import { Session } from './session.ts';
import type { HazelcastSettings } from './settings.ts';

const [ADDED, REMOVED, UPDATED, EVICTED, EXPIRED, EVICT_ALL, CLEAR_ALL] = [1, 2, 4, 8, 16, 32, 64];
const [MERGED, LOADED] = [128, 512];
const GONE = REMOVED | EVICTED | EXPIRED;
const EVENT_TYPES = ADDED | UPDATED | MERGED | LOADED | GONE | EVICT_ALL | CLEAR_ALL;

/** There is no barrier: members queue events on threads of their own, which a reply can overtake. */
export async function openFeed(
  settings: HazelcastSettings,
  reveal: Reveal,
  keys: TypedKeys,
  handler: FeedHandler,
): Promise<Feed> {
  // With smart routing each member reports its own entries, and one that the sidecar cannot reach is simply
  // silent. Without it, one member relays the whole cluster's events, on the connection that has the heartbeat.
  const session = await Session.open({ ...settings, smartRouting: false }, reveal);
  const { client, library } = session;
  const codec = library.MapAddEntryListenerCodec;
  let failure: Error | undefined;
  let subscribed = false;

  function lose(error: Error): void {
    if (failure) return;
    failure = error;
    session.close();
    if (subscribed) handler.lost(error);
  }
  session.onDeath = lose;

  const topologyChanged = () => session.alive && handler.gap('topology');
  client.getCluster().addMembershipListener({ memberAdded: topologyChanged, memberRemoved: topologyChanged });

  try {
    // Destroying a map drops its entry listeners without a word to them.
    await session.await(
      client.addDistributedObjectListener(({ eventType, serviceName, objectName }) => {
        const ours = serviceName === 'hz:impl:mapService' && objectName === settings.map;
        if (ours && eventType === 'destroyed' && session.alive)
          lose(new Error(`The map ${settings.map} was destroyed`));
      }),
    );
    const registration = {
      encodeAddRequest: () => codec.encodeRequest(settings.map, false, EVENT_TYPES, false),
      decodeAddResponse: codec.decodeResponse,
      encodeRemoveRequest: () => null,
    };
    await session.await(
      client.getListenerService().registerListener(registration, (event) =>
        codec.handle(event, (key, _value, _old, _merging, type) => {
          if (!session.alive) return;
          if (key) handler.changed(keys.idOf(key.toBuffer()), type & GONE ? 'delete' : 'add');
          else handler.gap('emptied');
        }),
      ),
    );
    // The client calls a registration done when its connection died under it.
    if (failure) throw failure;
  } catch (error) {
    session.close();
    throw error;
  }
  subscribed = true;
  return { name: 'events', catchUp: () => pause(EVENTS_UNDER_WAY_MS), close: () => session.close() };
}
