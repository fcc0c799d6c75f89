import { ProblemError } from '../../support/problem.ts';
import { backoffMs, pause } from '../../support/waiting.ts';
import type { Feed, FeedHandler } from '../grid.ts';
import { CallError } from './call-errors.ts';
import type { Connection } from './connection.ts';
import { plainKey } from './java-format.ts';
import type { ListenerResponse } from './stubs.ts';

/** Small, so that a garbled length ends the stream and does not leave it waiting for more. */
export const MAX_EVENT_BYTES = 64 * 1024;
const PROBE_EVERY_MS = 1500;
const SUBSCRIBE_MS = 7000;
const ATTEMPTS = 6;
const INIT = 0;
const FILTER = 2;
const ENTRY_DELETED = 3;

/** The proxy can garble the stream when its answer to the subscription meets an event, so that is retried. */
export async function subscribe(
  connect: () => Promise<Connection>,
  idOf: (key: Buffer) => string,
  handler: FeedHandler,
): Promise<Feed> {
  const deadline = performance.now() + SUBSCRIBE_MS;
  for (let attempt = 1; ; attempt++) {
    const connection = await connect();
    try {
      return await listen(connection, idOf, handler);
    } catch (error) {
      if (attempt === ATTEMPTS || performance.now() > deadline) throw error;
      await pause(backoffMs(attempt, 200));
    }
  }
}

/** Takes over the connection, and closes it with the feed. */
function listen(connection: Connection, idOf: (key: Buffer) => string, handler: FeedHandler): Promise<Feed> {
  return new Promise((resolve, reject) => {
    const stream = connection.service.events();
    const closed = new AbortController();
    const unanswered = setTimeout(() => broken('the subscription was not answered'), SUBSCRIBE_MS);
    let report: (error: Error) => void = reject;

    function close() {
      if (closed.signal.aborted) return;
      closed.abort();
      clearTimeout(unanswered);
      stream.cancel();
      connection.close();
    }

    function fail(error: Error) {
      if (closed.signal.aborted) return;
      close();
      report(error);
    }

    function broken(why: unknown) {
      fail(new CallError(connection.target, why));
    }

    function receive(response: ListenerResponse) {
      const event = response.getEvent();
      if (event)
        handler.changed(
          idOf(plainKey(event.getKey_asU8())),
          event.getId() === ENTRY_DELETED ? 'delete' : 'add',
        );
      else if (response.hasTruncated()) handler.gap('emptied');
      else if (response.hasDestroyed())
        fail(
          new ProblemError(
            'The Coherence cache was destroyed',
            'None is needed: the river subscribes again.',
          ),
        );
      else if (response.getError()) broken(response.getError()?.getMessage());
      else if (response.getSubscribed()?.getUid() === 'all') {
        clearTimeout(unanswered);
        report = (error) => handler.lost(error);
        resolve({ name: 'events', close });
      }
    }

    // A frozen proxy is silent, and a request on the stream itself could garble it. So the probe is a call
    // of its own on the same connection.
    async function keepProbing() {
      for (;;) {
        await pause(PROBE_EVERY_MS, closed.signal);
        if (closed.signal.aborted) return;
        await connection.probe();
      }
    }

    stream.on('data', (response) => {
      try {
        if (!closed.signal.aborted) receive(response);
      } catch (error) {
        broken(error);
      }
    });
    stream.on('error', broken).on('end', () => broken('the proxy ended the stream of events'));
    // Once the channel reconnects, as when a proxy drains, a probe says nothing about this stream.
    const channel = connection.service.getChannel();
    channel.watchConnectivityState(channel.getConnectivityState(false), Infinity, () =>
      broken('the connection was closed'),
    );
    keepProbing().catch(fail);

    // No filter means every entry, and a lite event carries only the key.
    for (const fields of [
      { Uid: 'init', Type: INIT },
      { Uid: 'all', Type: FILTER, Filterid: 1, Lite: true },
    ])
      stream.write(connection.request('events', { Format: 'java', Subscribe: true, ...fields }));
  });
}
