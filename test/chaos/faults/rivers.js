import { until } from '../../support/until.js';
import { editSource, MISSPELLED_QUERY, putRiver, QUERY, whileEdited } from '../rivers.js';

const createEditFault = (name, changes, effects) => ({
  name: `river: ${name}, and reverted`,
  weight: 4,
  // An edit during a rebuild applies to the new generation.
  holds: ['the index'],
  effects,
  inject: ({ stage, random, linger }) => whileEdited(stage, random, changes, linger),
});

/** Until the revert, the index need not equal the grid. */
const CHANGES_EXPECTED_DOCUMENTS = ['loses the index'];

/** Returns the edits that the main river of a run with these options accepts. */
export const listEditFaults = ({ source, joined }) => [
  createEditFault('query edited to an equivalent one', { query: `${QUERY} and true` }),
  createEditFault('query misspelled', { query: MISSPELLED_QUERY }, CHANGES_EXPECTED_DOCUMENTS),
  ...(source === 'redis' && !joined
    ? [createEditFault('keys narrowed', { keys: 'item:hot:*' }, CHANGES_EXPECTED_DOCUMENTS)]
    : []),
];

/** The feed that the rivers share changes its subscriptions twice, and must lose none of their events. */
export const TEMPORARY_RIVER = {
  name: 'river: another is registered on the feed, and deleted',
  weight: 6,
  holds: ['the temporary river'],
  async inject({ stage, random, linger }) {
    const name = `${stage.name}.temporary-${random.between(0, 1e9)}`;
    const { document } = stage.source;
    const keys = random.pick(['it*', 'item:hot:*', 'outside:*']);
    await putRiver(stage, random, name, {
      ...(document.redis?.keys ? editSource(document, { keys }) : document),
      index: { settings: { number_of_replicas: 0 } },
    });
    await linger();
    await until(
      async () => {
        const timeout = AbortSignal.timeout(10_000);
        const { status } = await stage.callRiver(name, random, 'DELETE', '', undefined, timeout);
        return status === 200 || status === 404;
      },
      { timeout: 120_000, interval: 300 },
    );
  },
};
