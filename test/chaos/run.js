import { startElasticsearch, startOpenSearch } from '../servers/search.js';
import { startElasticsearchCluster } from '../servers/search-cluster.js';
import { readOptions } from './options.js';
import { describeSetup, printFaultsByKind, reportFailure, summary } from './report.js';
import { startStage } from './stage.js';
import { Timeline } from './timeline.js';
import { Trial } from './trial.js';

const options = readOptions();

let privateSearch;

/** Returns the search server or cluster of a trial. Consecutive trials share one that has the same number of nodes. */
async function acquireSearch({ search, searchNodes, searchRestarts }) {
  // A server that the environment names must not be killed, so it serves only trials that restart none.
  const url = process.env[`GRID_RIVER_TEST_${search.toUpperCase()}`];
  const canBorrow = url && searchNodes === 1 && searchRestarts === 0;
  if (!canBorrow && privateSearch?.nodeCount === searchNodes) return privateSearch.server;
  await privateSearch?.server.stop();
  privateSearch = undefined;
  if (canBorrow) return { url };
  const startSingleNode = search === 'opensearch' ? startOpenSearch : startElasticsearch;
  const server = await (searchNodes > 1 ? startElasticsearchCluster() : startSingleNode());
  privateSearch = { server, nodeCount: searchNodes };
  return server;
}

const results = [];
let failures = 0;
for (const settings of options.trials) {
  const { seed } = settings;
  const startedAt = performance.now();
  console.log(`Seed ${seed}: ${describeSetup(settings)}`);
  const stage = await startStage(await acquireSearch(settings), settings);
  const timeline = new Timeline(options.verbose && console.log);
  const trial = new Trial(stage, timeline, settings);
  const result = await trial.run();
  results.push(result);
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  console.log(`  ${trial.failed ? 'FAILED' : 'ok'} after ${seconds} s: ${summary([result])}`);
  if (trial.failed) {
    failures++;
    reportFailure(seed, result, stage, timeline);
  }
  await stage.stop();
}

console.log('\nFaults by kind');
printFaultsByKind(results);
console.log(`\n${summary(results)}\nseeds: ${results.length - failures} passed, ${failures} failed`);
process.exit(failures > 0 ? 1 : 0);
