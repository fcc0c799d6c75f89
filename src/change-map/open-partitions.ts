import type { StateStore } from '../state-store/state-store.ts';
import { Topic } from '../state-store/topic.ts';
import { ChangeMap } from './change-map.ts';
import { type MapOwner, MapScripts } from './map-scripts.ts';
import { type Dependents, Partitions } from './partitions.ts';

/** One map for each tag, and one for related keys if they need it. Each is opened in Redis when it is first used. */
export function openPartitions(
  store: StateStore,
  tags: string[],
  owner: MapOwner,
  gaps: Topic,
  related?: { tag: string; dependents: Dependents & { needsLineage: boolean } },
): Partitions {
  const open = (tag: string) => {
    const scripts = new MapScripts(store, tag, owner);
    return new ChangeMap(scripts, new Topic(store.bus, `work ${scripts.leaseKey}`));
  };
  const relatedMap = related?.dependents.needsLineage ? open(related.tag) : undefined;
  return new Partitions(tags.map(open), gaps, related?.dependents, relatedMap);
}
