// Runs one tier of the tests: `node scripts/test.js TIER [PATH FILTERS] [VITEST FLAGS]`.
// What it imports must need no dependency, since the check comes before `npm ci`.
import { parseArgs } from 'node:util';
import { PROJECTS, TIERS } from '../test/projects.js';
import { describeMissing } from '../test/servers/install-line.js';
import { downloadNeeds, findMissing } from '../test/servers/needs.js';

const [tier, ...args] = process.argv.slice(2);
const isQuick = tier === 'quick';

// As in vitest, an argument before the flags selects the files whose path contains it.
const firstFlagIndex = args.findIndex((arg) => arg.startsWith('-'));
const filters = firstFlagIndex < 0 ? args : args.slice(0, firstFlagIndex);
const isSelected = (file) =>
  filters.length === 0 || filters.some((filter) => file.includes(filter.replace(/^\.\//, '')));
const options = { project: { type: 'string', multiple: true } };
const namedProjects = parseArgs({ args, options, strict: false }).values.project;
// `npm test -- PATH` runs a file of any tier.
const tierProjects =
  tier === 'default' && filters.length > 0 ? [...TIERS.default, ...TIERS.release] : TIERS[tier];
const projects = PROJECTS.filter(
  ({ name, files }) => (namedProjects ?? tierProjects).includes(name) && files.some(isSelected),
);
if (projects.length === 0) {
  console.error(`No test file of this tier matches "${args.join(' ')}". test/projects.js lists the files.`);
  process.exit(1);
}
const needs = isQuick ? ['anyRedis'] : [...new Set(projects.flatMap((project) => project.needs))];

const missing = await findMissing(needs);
if (missing.length > 0) {
  console.error(describeMissing(missing));
  if (!isQuick) console.error('`npm run test:quick` needs only Redis.');
  process.exit(1);
}
await import('./prepare.js');
await downloadNeeds(needs);

const projectFlags = namedProjects ? [] : projects.map(({ name }) => `--project=${name}`);
const tagFlags = isQuick ? ['--tags-filter=!newer-redis'] : [];
process.argv.splice(2, Infinity, 'run', ...args, ...projectFlags, ...tagFlags);
await import('../node_modules/vitest/vitest.mjs');
