import { type Cluster, Command, type Redis } from 'ioredis';

/** ioredis finds a command's slot in its table of core commands, and sends any other command to a random node. */
class RoutedCommand extends Command {
  private readonly routingKey: string;

  constructor(routingKey: string, name: string, args: string[]) {
    super(name, args);
    this.routingKey = routingKey;
  }

  override getKeys(): string[] {
    return [this.routingKey];
  }
}

/** Sends a command to the primary that owns `key`. Strings in the reply are Buffers. */
export function callOnKeyOwner<T>(
  client: Redis | Cluster,
  key: string,
  name: string,
  ...args: string[]
): Promise<T> {
  return client.sendCommand(new RoutedCommand(key, name, args)) as Promise<T>;
}
