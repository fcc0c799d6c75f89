import type { StateStore } from './state-store.ts';

/** One warning if the state store may evict keys. None where INFO is forbidden, as there is no telling. */
export async function evictionWarning(store: StateStore): Promise<string[]> {
  const info = await store.use((redis) => redis.info('memory')).catch(() => '');
  const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1] ?? 'noeviction';
  if (policy === 'noeviction') return [];
  return [
    `The state store's maxmemory-policy is ${policy}, so it may evict pending changes. Each eviction costs a reconcile, and loses pushed requests: use noeviction, or another Redis for --redis`,
  ];
}
