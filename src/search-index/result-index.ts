import { createHash } from 'node:crypto';
import { chunksByWeight } from '../support/batches.ts';
import { ProblemError } from '../support/problem.ts';
import { AuxiliarySetup } from './auxiliary-setup.ts';
import { postBulk } from './bulk.ts';
import type { IndexOwner } from './index-claim.ts';
import type { SearchClient } from './search-client.ts';
import { StoredDocuments } from './stored-documents.ts';

const BODY_CHARACTERS = 2 * 1024 * 1024;

export type ResultOwner = Pick<IndexOwner, 'namespace' | 'river'>;

export const resultSetup = (client: SearchClient, { namespace, river }: ResultOwner) =>
  new AuxiliarySetup(client, {
    // A river's name may have capitals.
    suffix: `results-${createHash('sha256').update(river).digest('hex').slice(0, 16)}`,
    stamp: { namespace, river },
    properties: { unusedSince: { type: 'long' } },
  });

/** A river's vectors and cached module results as JSON text, by the digest of all that went into each. */
export class ResultIndex {
  readonly documents: StoredDocuments;
  private readonly alias: string;
  private readonly client: SearchClient;

  constructor(client: SearchClient, owner: ResultOwner) {
    this.client = client;
    this.alias = resultSetup(client, owner).alias;
    this.documents = new StoredDocuments(client, this.alias);
  }

  /** `unused` are those that a sweep has found no use of. */
  async get(keys: string[]): Promise<{ results: Map<string, string>; unused: string[] }> {
    const [results, unused]: [Map<string, string>, string[]] = [new Map(), []];
    for (const [key, { source }] of await this.documents.get(keys)) {
      const { result, unusedSince } = JSON.parse(String(source));
      results.set(key, result);
      if (unusedSince) unused.push(key);
    }
    return { results, unused };
  }

  /** A result never changes. Gives the keys that have one already. */
  create(results: [key: string, result: string][]): Promise<string[]> {
    return this.write(results.map(([key, result]) => [key, 'create', { result }]));
  }

  /** `since` is in epoch milliseconds, or null for those that are in use again. */
  async markUnused(keys: string[], since: number | null): Promise<void> {
    await this.write(keys.map((key) => [key, 'update', { doc: { unusedSince: since } }]));
  }

  async remove(keys: string[]): Promise<void> {
    await this.write(keys.map((key) => [key, 'delete']));
  }

  /** Gives the keys that met a conflict. */
  private async write(writes: [key: string, operation: string, body?: object][]): Promise<string[]> {
    const items = writes.map(([_id, operation, body]) => ({
      key: _id,
      lines: `${JSON.stringify({ [operation]: { _id } })}\n${body ? `${JSON.stringify(body)}\n` : ''}`,
    }));
    const conflicts: string[] = [];
    for (const part of chunksByWeight(items, ({ lines }) => lines.length, BODY_CHARACTERS)) {
      const body = Buffer.from(part.map(({ lines }) => lines).join(''));
      for (const [at, fault] of await postBulk(this.client, { alias: this.alias }, body, part.length)) {
        if (fault.kind === 'conflict') conflicts.push(part[at]?.key as string);
        else if (fault.kind !== 'rejected') throw fault.error;
        else
          throw new ProblemError(
            `The result index behind "${this.alias}" takes no write: ${fault.reason}`,
            'Look for an index template that matches it.',
          );
      }
    }
    return conflicts;
  }
}
