import { Command, InvalidArgumentError, Option } from 'commander';
import { TOPOLOGY_NAMES } from './deployment.js';
import { SCENARIO_NAMES } from './scenarios/index.js';
import { SOURCES } from './stage.js';

/** What a seed runs on unless flags say otherwise, so that 15 seeds in a row cover them all. */
const USUAL = {
  source: 'redis',
  feed: 'tracking',
  topology: 'standalone',
  state: 'separate',
  partitions: 1,
  searchNodes: 1,
  rivers: 1,
};
const LAYOUTS = [
  { topology: 'sentinel', partitions: 2, otherDatabase: true },
  { state: 'grid', outputs: true, joined: true, edits: true },
  { partitions: 3, embedded: true },
  { topology: 'cluster', state: 'grid', partitions: 2, joined: true },
  { feed: 'scan', bulkSize: 100 },
  { source: 'push', outputs: true },
  { source: 'infinispan', partitions: 2, embedded: true },
  { source: 'hash', feed: 'keyspace', topology: 'cluster' },
  { topology: 'sentinel', state: 'grid', outputs: true },
  { feed: 'keyspace', partitions: 2, joined: true, otherDatabase: true },
  { searchNodes: 3, joined: true },
  { state: 'grid', maxmemory: 'evicting' },
  { state: 'grid', maxmemory: 'noeviction', rivers: 2 },
  { rivers: 3, otherDatabase: true, edits: true },
  { searchNodes: 3, partitions: 2, edits: true },
];
const DEFAULT_FAULTS = 50;

const matching = (pattern, allowed, convert) => (text) => {
  if (!pattern.test(text)) throw new InvalidArgumentError(`It must be ${allowed}.`);
  return convert(text);
};
const whole = matching(/^\d+$/, 'a whole number', Number);
const count = matching(/^[1-9]\d*$/, 'a whole number above 0', Number);
const duration = matching(/^(?=.*[1-9])\d*\.?\d+$/, 'a number above 0', Number);
const parseSeeds = matching(/^\d+(-\d+)?(,\d+(-\d+)?)*$/, 'seeds and ranges, such as 1-10,14', (text) =>
  text.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    if (last < first) throw new InvalidArgumentError(`The range ${range} must not end below its start.`);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  }),
);
const choice = (flag, description, choices) => new Option(flag, description).choices(choices);

/** The options that need a particular setup. Where it is missing, a seed's choice is dropped and a flag is an error. */
const REQUIREMENTS = [
  { option: 'joined', requirement: '--source redis', isMet: ({ source }) => source === 'redis' },
  {
    option: 'otherDatabase',
    requirement: '--source redis and a --topology other than cluster',
    isMet: ({ source, topology }) => source === 'redis' && topology !== 'cluster',
  },
  {
    option: 'maxmemory',
    requirement: '--source redis --topology standalone --state grid --no-joined',
    isMet: ({ source, topology, state, joined }) =>
      source === 'redis' && topology === 'standalone' && state === 'grid' && !joined,
  },
  { option: 'edits', requirement: 'a --source other than push', isMet: ({ source }) => source !== 'push' },
  {
    option: 'rivers',
    fallback: 1,
    requirement: 'a --source other than push',
    isMet: ({ source }) => source !== 'push',
  },
  {
    option: 'searchNodes',
    fallback: 1,
    requirement: '--search elasticsearch',
    isMet: ({ search }) => search === 'elasticsearch',
  },
];

/** The flags, and in `trials` the full options of each seed. */
export function readOptions() {
  const command = new Command('npm run chaos --')
    .description('Injects random faults into three sidecars and their servers, and compares index and grid.')
    .option('--seed <n>', 'the seed', whole, 1)
    .addOption(
      new Option('--seeds <list>', 'several seeds in turn, such as 1-10,14')
        .argParser(parseSeeds)
        .conflicts('seed'),
    )
    .option('--minutes <m>', 'start no round after this long, for each seed', duration)
    .option('--faults <n>', `faults for each seed (default: ${DEFAULT_FAULTS}, without --minutes)`, count)
    .option('--faults-per-round <n>', 'faults between two full comparisons', count, 9)
    .addOption(choice('--source <type>', 'of the river (default: by seed)', Object.keys(SOURCES)))
    .addOption(
      choice('--feed <name>', 'of a Redis river (default: by seed)', ['tracking', 'keyspace', 'scan']),
    )
    .option('--joined', 'give a Redis river ids, routing and lookups (default: by seed)')
    .option('--no-joined', 'leave those out')
    .option('--embedded', 'give the river an embed step and fingerprints (default: by seed)')
    .option('--no-embedded', 'leave those out')
    .option('--outputs', 'feed a second index (default: by seed)')
    .option('--rivers <n>', 'rivers on the same feed (default: by seed)', count)
    .option('--edits', 'edit and revert the river, and name ids in _flush after a clear (default: by seed)')
    .option('--no-edits', 'leave those out')
    .option('--other-database', 'write the same keys in database 1, and flush it (default: by seed)')
    .option('--no-other-database', 'leave that out')
    .addOption(
      choice('--maxmemory <policy>', 'fill Redis to a memory limit (default: by seed)', [
        'evicting',
        'noeviction',
      ]),
    )
    .option(
      '--search-nodes <n>',
      '1, or 3 for a cluster with replicas (default: by seed)',
      matching(/^[13]$/, '1 or 3', Number),
    )
    .addOption(
      choice('--scenarios <names...>', 'the scenarios to run', [...SCENARIO_NAMES, 'none']).default(
        SCENARIO_NAMES,
        'all',
      ),
    )
    .addOption(
      choice('--exclude-scenarios <names...>', 'the scenarios to skip', SCENARIO_NAMES).default([], 'none'),
    )
    .option('--no-failing-id', 'leave out the key that the search server always refuses')
    .option('--release <commit>', 'run the sidecars of an earlier commit')
    .addOption(choice('--topology <name>', 'of Redis (default: by seed)', TOPOLOGY_NAMES))
    .addOption(choice('--state <where>', 'the state store (default: by seed)', ['grid', 'separate']))
    .option('--partitions <n>', 'index.partitions (default: by seed)', count)
    .addOption(choice('--flavour <name>', 'the grid', ['redis', 'valkey']).default('redis'))
    .addOption(
      choice('--search <name>', 'the search server', ['elasticsearch', 'opensearch']).default(
        'elasticsearch',
      ),
    )
    .option(
      '--search-restarts <n>',
      'of a single node, for each seed (default: one for every fifth seed)',
      whole,
    )
    .option('--verbose', 'print each fault as it happens')
    .parse();
  const flags = command.opts();

  const trials = (flags.seeds ?? [flags.seed]).map((seed) => ({
    ...USUAL,
    ...LAYOUTS[seed % LAYOUTS.length],
    faults: flags.minutes ? Infinity : DEFAULT_FAULTS,
    minutes: Infinity,
    searchRestarts: seed % 5 === 0 ? 1 : 0,
    // The first release has neither lookups nor embeddings.
    ...(flags.release && { joined: false, embedded: false }),
    ...flags,
    scenarios: flags.scenarios.filter((name) => !flags.excludeScenarios.includes(name)),
    seed,
  }));
  for (const trial of trials) {
    for (const { option, fallback = false, requirement, isMet } of REQUIREMENTS) {
      if (isMet(trial)) continue;
      const flag = command.options.find((candidate) => candidate.attributeName() === option).long;
      if ((flags[option] ?? fallback) !== fallback)
        command.error(`error: ${flag} needs ${requirement}, which seed ${trial.seed} does not have.`);
      trial[option] = fallback;
    }
  }
  return { ...flags, trials };
}
