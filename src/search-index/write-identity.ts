import type { AuxiliaryFacts } from './auxiliaries.ts';
import type { IndexFacts } from './index-facts.ts';

const BASIS = ' basis=';

/**
 * What a change map remembers of where its documents go: the UUIDs, the write alias's token, and the basis of any
 * fingerprints. A change of it is a gap. Writers record fingerprints only if the identity has a basis.
 */
export function identityFor({
  uuid,
  stamp,
  auxiliaryUuids,
  fidelity,
}: Pick<IndexFacts, 'uuid' | 'stamp'> & AuxiliaryFacts): string {
  const uuids = [uuid, stamp?.aliasToken ?? [], Object.values(auxiliaryUuids)].flat().join(' ');
  return fidelity.fingerprints ? uuids + BASIS + fidelity.fingerprints.basis : uuids;
}

export const basisIn = (identity: string | undefined) => identity?.split(BASIS)[1];
