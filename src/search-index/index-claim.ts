import { plural } from '../support/plural.ts';
import type { IndexFacts } from './index-facts.ts';
import { checkSupported, NO_ROUTING } from './index-plan.ts';
import { IndexRefused, type IndexSpec, WRITE_ALIAS } from './index-spec.ts';
import type { SearchClient } from './search-client.ts';
import { ROUTED, StoredDocuments } from './stored-documents.ts';

export interface IndexOwner {
  namespace: string;
  river: string;
  generation: string;
}

export const writeAliasOf = (index: string, generation: string) => `${index}-writes-${generation}`;

export const isStampedBy = ({ stamp }: IndexFacts, { namespace, river }: IndexOwner) =>
  stamp?.namespace === namespace && stamp.river === river;

/** Rejects unless this river may take that index for its own. */
export async function checkClaim(
  client: SearchClient,
  facts: IndexFacts,
  spec: IndexSpec,
  owner: IndexOwner,
): Promise<void> {
  const { stamp, name } = facts;
  const aliases = Object.keys(facts.aliases);
  const own = writeAliasOf(spec.index, owner.generation);
  if (aliases.some((alias) => alias !== own && alias.endsWith(writeAliasOf('', owner.generation))))
    throw new IndexRefused(
      `The river already writes to "${name}" under another name`,
      'Choose another index.',
    );
  if (isStampedBy(facts, owner)) return;
  const inUse = aliases.find((alias) => WRITE_ALIAS.test(alias));
  if (stamp && inUse) {
    throw new IndexRefused(
      `The index "${spec.index}" is owned by the river "${stamp.river}" of the namespace "${stamp.namespace}"`,
      `Choose another index, or delete that river. If it is gone already, remove the alias ${inUse}.`,
    );
  }
  checkSupported(spec, facts);
  const documents = new StoredDocuments(client, name);
  if (!spec.adopt || facts.hasSeveralShards) await documents.refresh();
  const count = spec.adopt ? 0 : await documents.count();
  if (count > 0) {
    throw new IndexRefused(
      `The index "${spec.index}" already holds ${plural(count, 'document')} that this river did not write`,
      'Choose another index, or set index.adopt to true to let the river update and delete those within its keys.',
    );
  }
  const routed = facts.hasSeveralShards && spec.routing === undefined ? await documents.count(ROUTED) : 0;
  if (routed > 0) {
    throw new IndexRefused(
      `The index "${spec.index}" holds ${plural(routed, 'document that was', 'documents that were')} written with a routing, and ${NO_ROUTING}`,
      'The river would make a second copy of each. Set index.routing, or choose another index.',
    );
  }
}
