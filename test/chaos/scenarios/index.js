// A scenario is a sequence that random faults would rarely produce. It starts and ends with the index equal to the grid.
import { DELETE_GUARD_SCENARIOS } from './delete-guard.js';
import { GENERAL_SCENARIOS } from './general.js';
import { MAXMEMORY_SCENARIOS } from './maxmemory.js';
import { SEARCH_CLUSTER_SCENARIOS } from './search-cluster.js';

const SETUP_SCENARIOS = [...SEARCH_CLUSTER_SCENARIOS, ...MAXMEMORY_SCENARIOS, ...DELETE_GUARD_SCENARIOS];

export const SCENARIO_NAMES = [...GENERAL_SCENARIOS, ...SETUP_SCENARIOS].map(({ name }) => name);

const selectScenarios = (scenarios, source, options) =>
  scenarios.filter(({ name, suits }) => options.scenarios.includes(name) && suits(source, options));

/** Returns the scenarios that exist for the run's setup. A run starts with all of them, however short it is. */
export const listSetupScenarios = (source, options) => selectScenarios(SETUP_SCENARIOS, source, options);

/** Yields the general scenario of each round. The seed selects the first. One with `isLong` is not repeated. */
export function* scheduleGeneralScenarios(source, options) {
  const selected = selectScenarios(GENERAL_SCENARIOS, source, options);
  const offset = options.seed % selected.length;
  const rotated = [...selected.slice(offset), ...selected.slice(0, offset)];
  yield* rotated;
  const repeated = rotated.filter(({ isLong }) => !isLong);
  while (repeated.length > 0) yield* repeated;
}
