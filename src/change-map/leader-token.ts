import type { Argument } from '../redis/script.ts';
import { shareRuns } from '../support/waiting.ts';
import type { ChangeMap } from './change-map.ts';
import { Fenced, type ScriptName } from './map-scripts.ts';

interface Lease {
  /** Rejects unless the state store still has this lease. */
  confirm(): Promise<void>;
  lose(): void;
}

/**
 * Fences what a leading listener stores in the maps, since a deposed one may still be running. Its lease lies in
 * another Cluster slot, where a map's script cannot look. So the token is a number that is higher for each later
 * term, and a map refuses one below the highest that it has seen.
 */
export class LeaderToken {
  private token: number | undefined;
  private readonly maps: ChangeMap[];
  private readonly lease: Lease;

  constructor(maps: ChangeMap[], lease: Lease) {
    this.maps = maps;
    this.lease = lease;
  }

  /** Shuts earlier leaders out of all the maps, unless it has already. Gives the token. */
  readonly install = shareRuns(async () => {
    if (this.token !== undefined) return this.token;
    const states = await Promise.all(this.maps.map((map) => map.inspect()));
    const token = Math.max(states[0]?.now ?? 0, ...states.map(({ leader }) => leader + 1));
    // After the look at the maps, so that a successor's look, and so its token, is later.
    await this.lease.confirm();
    await Promise.all(this.maps.map((map) => this.runWith(token, map, 'lead', [])));
    this.token = token;
    return token;
  });

  /** Rejects with Fenced, and ends the term, if there is a later leader. */
  async run<T>(map: ChangeMap, name: ScriptName, args: readonly Argument[] = []): Promise<T> {
    return this.runWith(await this.install(), map, name, args);
  }

  private runWith<T>(token: number, map: ChangeMap, name: ScriptName, args: readonly Argument[]): Promise<T> {
    return map.scripts.run<T>(name, [...args, token]).catch((error) => {
      if (error instanceof Fenced) this.lease.lose();
      throw error;
    });
  }
}
