import type { Bus } from './bus.ts';

/** One topic of the bus, so that its senders and its listener meet in one named object. */
export class Topic {
  private readonly bus: Bus;
  private readonly name: string;

  constructor(bus: Bus, name: string) {
    this.bus = bus;
    this.name = name;
  }

  /** To the one sidecar that listens, which may be this one. */
  tell(payload?: string): void {
    this.bus.tell(this.name, payload);
  }

  /** Listens until the signal aborts. */
  on(listener: (payload: string) => void, signal: AbortSignal): void {
    this.bus.on(this.name, listener, signal);
  }
}
