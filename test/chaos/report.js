import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const SAMPLES = 5;

/** Returns the options of a trial that vary by seed, on one line. */
export function describeSetup(options) {
  const { source, feed, flavour, topology, state, partitions, rivers, searchNodes, maxmemory } = options;
  return [
    { redis: `${feed} feed`, hash: `one hash, ${feed} feed` }[source] ?? source,
    options.joined && 'joined',
    options.embedded && 'embedded',
    options.outputs && 'an output',
    options.edits && 'edits',
    options.otherDatabase && 'another database',
    rivers > 1 && `${rivers} rivers`,
    `${flavour} ${topology}`,
    maxmemory && `maxmemory: ${maxmemory}`,
    `state store: ${state}`,
    `partitions: ${partitions}`,
    searchNodes > 1 && `${searchNodes} search nodes`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** The counts of one or more trials, on one line. */
export function summary(results) {
  const sum = (count) => results.reduce((total, result) => total + count(result), 0);
  const documents = (kind) =>
    `${sum(({ differences }) => differences.filter((each) => each.kind === kind).length)} ${kind}`;
  return [
    `${sum(({ faults }) => Object.values(faults).reduce((a, b) => a + b, 0))} faults`,
    `${sum(({ writes }) => writes)} writes`,
    `${sum(({ comparisons }) => comparisons)} full comparisons: ${['missing', 'stale', 'orphaned'].map(documents).join(', ')}`,
    `${sum(({ flushesJudged }) => flushesJudged)} flushes amid faults: ${sum(({ violations }) => violations.length)} read-your-writes violations`,
    `${sum(({ holdsJudged }) => holdsJudged)} holds: ${sum(({ leaks }) => leaks.length)} documents lost`,
    `${sum(({ memoryChecks }) => memoryChecks)} counts of entries or rejected writes at maxmemory`,
    `${sum(({ rollingRestarts }) => rollingRestarts)} rolling restarts without a reconcile`,
  ].join('; ');
}

export function printFaultsByKind(results) {
  const totals = {};
  for (const [name, count] of results.flatMap(({ faults }) => Object.entries(faults))) {
    totals[name] = (totals[name] ?? 0) + count;
  }
  for (const name of Object.keys(totals).sort()) console.log(`${String(totals[name]).padStart(6)}  ${name}`);
}

/** Prints samples of what went wrong, and keeps all of it with the timeline and the sidecars' logs. */
export function reportFailure(seed, result, stage, timeline) {
  for (const error of result.errors) console.log(`  ${error}`);
  for (const each of result.differences.slice(0, SAMPLES))
    console.log(`  difference ${JSON.stringify(each)}`);
  for (const each of result.violations.slice(0, SAMPLES)) console.log(`  violation ${JSON.stringify(each)}`);
  for (const each of result.leaks.slice(0, SAMPLES))
    console.log(`  lost past the brake ${JSON.stringify(each)}`);

  const directory = mkdtempSync(join(tmpdir(), `grid-river-chaos-seed-${seed}-`));
  const keep = (name, text) => writeFileSync(join(directory, name), text);
  keep('result.json', JSON.stringify({ ...result, status: stage.status }, null, 2));
  keep('timeline.log', `${timeline.lines.join('\n')}\n`);
  for (const { nodeId, lives } of stage.members) {
    keep(`sidecar-${nodeId}.log`, lives.map((life) => `--- pid ${life.pid}\n${life.output()}`).join(''));
  }
  console.log(`  The logs are in ${directory}`);
}
