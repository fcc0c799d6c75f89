import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Redis } from 'ioredis';
import { PROTOCOL_VERSION } from './protocol.ts';

/** Starts each topic on the wire, so that sidecars of different protocols ignore each other's messages. */
const TOPIC_PREFIX = `${PROTOCOL_VERSION}:`;

/** Messages between the sidecars of a group. Any may be lost, so they only hurry what a poll or retry would do. */
export class Bus {
  private readonly topics = new EventEmitter().setMaxListeners(0);
  private readonly sender = randomUUID();
  private readonly channel: string;
  private readonly publish: (channel: string, text: string) => Promise<unknown>;

  constructor(channel: string, publish: (channel: string, text: string) => Promise<unknown>) {
    this.channel = channel;
    this.publish = publish;
  }

  /** Listens until the signal aborts. */
  on(topic: string, listener: (payload: string) => void, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.topics.on(topic, listener);
    signal.addEventListener('abort', () => this.topics.off(topic, listener), { once: true });
  }

  /** To the other sidecars. */
  send(topic: string, payload: string): void {
    this.publish(this.channel, `${this.sender}\n${TOPIC_PREFIX}${topic}\n${payload}`).catch(() => {});
  }

  /** To every sidecar, this one included. */
  broadcast(topic: string, payload = ''): void {
    this.topics.emit(topic, payload);
    this.send(topic, payload);
  }

  /** To the one sidecar that listens to the topic. If that is this one, Redis is spared the message. */
  tell(topic: string, payload = ''): void {
    if (!this.topics.emit(topic, payload)) this.send(topic, payload);
  }

  /** Rejects if the server refuses the subscription. It may then be called again. */
  async listenOn(subscriber: Redis): Promise<void> {
    subscriber.off('message', this.receive).on('message', this.receive);
    await subscriber.subscribe(this.channel);
  }

  /** Delivers a message as it was published, unless this sidecar sent it. */
  deliver(text: string): void {
    const [sender, prefixedTopic = '', payload = ''] = text.split('\n');
    if (sender === this.sender || !prefixedTopic.startsWith(TOPIC_PREFIX)) return;
    const topic = prefixedTopic.slice(TOPIC_PREFIX.length);
    if (topic !== 'error') this.topics.emit(topic, payload);
  }

  private readonly receive = (_channel: string, text: string): void => this.deliver(text);
}
