import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { bestShape } from './baselines/limit.js';
import { discovery } from './scenarios/discovery.js';
import { flush } from './scenarios/flush.js';
import { gridCost } from './scenarios/grid-cost.js';
import { hash } from './scenarios/hash.js';
import { hotKeys } from './scenarios/hot-keys.js';
import { idle } from './scenarios/idle.js';
import { javaGrids } from './scenarios/java-grids.js';
import { jobs } from './scenarios/jobs.js';
import { latency } from './scenarios/latency.js';
import { live } from './scenarios/live.js';
import { load } from './scenarios/load.js';
import { fanOut, lookups } from './scenarios/lookups.js';
import { memory } from './scenarios/memory.js';
import { blockedRivers, waitingCalls } from './scenarios/overload.js';
import { scaleOut } from './scenarios/scale-out.js';
import { takeover } from './scenarios/takeover.js';
import { startStage } from './stage.js';

const SCENARIOS = {
  load,
  live,
  latency,
  'java-grids': javaGrids,
  flush,
  'hot-keys': hotKeys,
  memory,
  'waiting-calls': waitingCalls,
  'blocked-rivers': blockedRivers,
  lookups,
  'fan-out': fanOut,
  hash,
  discovery,
  takeover,
  'grid-cost': gridCost,
  'scale-out': scaleOut,
  idle,
  jobs,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { repeats: { type: 'string', default: '3' } },
});
const repeats = Number(values.repeats);
if (!Number.isInteger(repeats) || repeats < 1 || !positionals.every((name) => name in SCENARIOS)) {
  console.error(`Usage: npm run bench -- [--repeats N] [${Object.keys(SCENARIOS).join(' | ')}]...`);
  process.exit(2);
}

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`,
);
console.log(`Each figure is the median of ${repeats} runs (lowest to highest).`);
const stage = await startStage();
const shapes = new Map();
const shapeFor = (data) => shapes.get(data) ?? shapes.set(data, bestShape(stage, data)).get(data);
const report = (label, figure) => console.log(`  ${label.padEnd(62)} ${figure}`);
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(SCENARIOS)) {
    console.log(`\n${name}`);
    await SCENARIOS[name]({ stage, repeats, shapeFor, report });
  }
} finally {
  await stage.stop();
}
