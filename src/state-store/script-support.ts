import { hello } from '../redis/dial.ts';
import { endpointText } from '../redis/endpoint.ts';
import type { RedisLink } from '../redis/link.ts';
import { Script } from '../redis/script.ts';
import { messageOf, ProblemError } from '../support/problem.ts';

const FLAGGED = new Script(new URL('flagged.lua', import.meta.url));

export async function serverName({ client }: RedisLink): Promise<string> {
  const fields = await hello(client);
  const dragonfly = fields.get('dragonfly_version');
  return dragonfly ? `Dragonfly ${dragonfly}` : `${fields.get('server')} ${fields.get('version')}`;
}

/** Rejects if the server cannot be a state store. It is tried, since a version number does not tell. */
export async function checkScriptSupport(link: RedisLink, key: string): Promise<void> {
  try {
    await FLAGGED.run(link.client, [key]);
  } catch (error) {
    // Any other refusal is the next command's to report.
    if (!/^ERR (?!.*(ACL|permission))/is.test(messageOf(error))) return;
    throw new ProblemError(
      `The state store at ${endpointText(link.endpoint)} is ${await serverName(link)}, which cannot run the river's scripts, as they begin with #!lua flags (${messageOf(error)})`,
      "Give --redis a Redis 7 or later, or a Valkey. This server can still be a river's grid, in redis.url.",
    );
  }
}
