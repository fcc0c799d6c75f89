import { FAILURE_CAP } from '../../change-map/change-map.ts';
import type { MapState } from '../../change-map/map-state.ts';
import { numericTextWarnings } from '../../document/numeric-text.ts';
import type { IndexSpec } from '../../search-index/index-spec.ts';
import { chosenFields } from '../../search-index/numeric-text-watch.ts';
import { plural } from '../../support/plural.ts';
import type { Problem } from '../../support/problem.ts';

const total = (states: MapState[], key: 'heldDeletes' | 'routedCopies') =>
  states.reduce((sum, state) => sum + state[key], 0);

/** Why the last reconcile could not make search right. `_flush` cannot answer 200 meanwhile. */
export function unrepairedProblem(river: string, states: MapState[]): Problem | undefined {
  const [held, routed] = [total(states, 'heldDeletes'), total(states, 'routedCopies')];
  if (held > 0) {
    return {
      cause: `${plural(held, 'delete is', 'deletes are')} held: so many documents have lost their entries, or are no longer selected by the river document, that it looks like an accident`,
      fix: `Restore the entries or revert the edit, or release the deletes with POST /_river/${river}/_reconcile?allow_deletes=true`,
    };
  }
  if (routed === 0) return undefined;
  return {
    cause: `${plural(routed, 'document was', 'documents were')} written with a routing, so the river can neither update nor delete them`,
    fix: `Delete those that the query {"exists": {"field": "_routing"}} finds, or rebuild with POST /_river/${river}/_reindex`,
  };
}

export function failureListProblem(river: string, states: MapState[]): Problem | undefined {
  if (!states.some(({ hasUnlistable, listedFailures }) => hasUnlistable && listedFailures >= FAILURE_CAP))
    return undefined;
  return {
    cause: `More ids keep failing than the failure list holds (${FAILURE_CAP}), so they stay pending`,
    fix: `Mend the cause that GET /_river/${river}/_failures gives, or exclude those keys`,
  };
}

const TRUNCATIONS: Record<string, [harm: string, better: string, cast: string]> = {
  float: ['whole numbers beyond 16,777,216, which are searched and sorted rounded', 'double', 'number'],
  double: ['whole numbers beyond 2^53, which are searched and sorted rounded', 'long', 'long'],
};
const OF_WHOLE_NUMBERS = ['fractions, so 7.5 is searched and sorted as 7', 'double', 'number'];

export function truncationWarnings(index: string, states: MapState[]): string[] {
  const fields: MapState['truncatedFields'] = Object.assign(
    {},
    ...states.map(({ truncatedFields }) => truncatedFields),
  );
  return Object.entries(fields).map(([field, type]) => {
    const [harm, better, cast] = TRUNCATIONS[type] ?? OF_WHOLE_NUMBERS;
    const step = JSON.stringify({ cast: { [field]: cast } });
    return `The field "${field}" of "${index}" is mapped as ${type} and holds ${harm}. Map it as ${better} in index.mappings or, if only dynamic mapping chose its type, add the step ${step}. Then _reindex`;
  });
}

/** Those that the river document has since chosen to be text are left out. */
export function textWarnings(index: IndexSpec, [first]: MapState[]): string[] {
  const isChosen = chosenFields(index);
  const fields = new Map([...(first?.numericTexts ?? [])].filter(([path]) => !isChosen(path)));
  return numericTextWarnings(JSON.stringify(index.index), fields, ', then _reindex');
}
