import { ByteReader } from '../../document/formats/byte-reader.ts';
import { isDenial } from '../../redis/dial.ts';
import { messageOf } from '../../support/problem.ts';
import { NON_CHANGE_EVENTS, subscribeToKeyspace } from './keyspace.ts';
import { FeedRefused, type FieldListener, type Subscribe } from './subscription.ts';

const FIELD_REMOVALS = ['hdel', 'hexpired'];
/** The events of a hash's fields. Any other change removes or replaces the whole hash. */
const FIELD_EVENT = /^h\w+$/;

/** A message is EVENT|LENGTH:FIELD,LENGTH:FIELD and so on. */
function tell({ heard }: FieldListener, message: Buffer): void {
  const reader = new ByteReader(message);
  const event = reader.takeUntil('|').toString();
  if (NON_CHANGE_EVENTS.has(event)) return;
  const op = FIELD_REMOVALS.includes(event) ? 'delete' : 'add';
  for (; reader.at < message.length; reader.at++)
    heard(reader.take(Number(reader.takeUntil(':').toString())), op);
}

/** Since Redis 8.8, notifications can name the fields of a hash that changed. Those of the key tell the rest. */
export const subscribeToSubkeys: Subscribe = async (subscription) => {
  const { link, subscriber, probe, emptied } = subscription;
  const fields = subscription.fields as FieldListener;
  const channelStart = `__subkeyspace@${link.endpoint.db}__:`;
  subscriber.on('messageBuffer', (channel: Buffer, message: Buffer) => {
    if (channel.toString() !== channelStart + fields.hash) return probe.notice(probe.key);
    try {
      tell(fields, message);
    } catch (error) {
      // Anyone may publish on that channel.
      subscriber.emit('error', new Error(`a notification cannot be read: ${messageOf(error)}`));
    }
  });
  try {
    await subscriber.subscribe(channelStart + fields.hash, channelStart + probe.key);
  } catch (error) {
    throw isDenial(error) ? new FeedRefused(messageOf(error)) : error;
  }
  return subscribeToKeyspace({
    ...subscription,
    needsSubkeys: true,
    heard(key, op, event) {
      subscription.heard(key, op);
      if (key.toString() === fields.hash && !FIELD_EVENT.test(event as string)) emptied();
    },
  });
};
