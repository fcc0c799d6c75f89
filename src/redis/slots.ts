import type { RedisLink } from './link.ts';
import { Script } from './script.ts';
import { stateKey } from './state-keys.ts';

const SLOT_PROBE = new Script(new URL('slot-probe.lua', import.meta.url));

/**
 * Whether one script may name any keys. A clustered database of Redis Cloud looks like a lone server, and only
 * its refusal tells. A user who may not run the script leaves that to the first read.
 */
export async function spansSlots(link: RedisLink, namespace: string): Promise<boolean> {
  if (!link.spansSlots) return false;
  const keys = ['probe0', 'probe1'].map((tag) => stateKey(namespace, tag, 'none'));
  await SLOT_PROBE.run(link.client, keys).catch((error) => link.learnSlotLimit(error));
  return link.spansSlots;
}
