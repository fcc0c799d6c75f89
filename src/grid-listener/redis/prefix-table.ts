import { outermost } from './key-patterns.ts';

/** Finds who may want a key without asking each of them. */
export class PrefixTable<T extends { prefixes: string[] }> {
  /** Sorted, and none the start of another. */
  readonly prefixes: string[];
  private readonly members: Map<string, T[]>;
  private readonly lengths: number[];

  constructor(members: T[]) {
    this.prefixes = outermost(members.flatMap(({ prefixes }) => prefixes));
    this.members = new Map(this.prefixes.map((prefix) => [prefix, []]));
    this.lengths = [...new Set(this.prefixes.map(({ length }) => length))];
    for (const member of members)
      for (const list of new Set(member.prefixes.map((prefix) => this.find(prefix)))) list.push(member);
  }

  find(key: string): T[] {
    for (const length of this.lengths) {
      const found = this.members.get(key.slice(0, length));
      if (found) return found;
    }
    return [];
  }
}
