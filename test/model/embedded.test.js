import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { modelIdentity } from '../../src/document/embed/settings.ts';
import { judgeIds } from '../../src/reconcile/compare.ts';
import { renderFor } from '../../src/river/definition/render-for.ts';
import { bulkTarget } from '../../src/search-index/bulk.ts';
import { ResultIndex } from '../../src/search-index/result-index.ts';
import { digestOf } from '../../src/support/digest.ts';
import { ProblemError } from '../../src/support/problem.ts';
import { timings } from '../../src/support/timings.ts';
import { StepResults } from '../../src/writer/step-results.ts';
import { StoredResults } from '../../src/writer/stored-results.ts';
import { overrideTimings } from '../support/timings.js';
import { choice, key, playHistories, step, value } from './histories.js';
import { all, World } from './world.js';

const STALL_DISABLED_MS = 600_000;

/**
 * The index keeps the vector out of `_source`, so only fingerprints can tell a stale document. Each writer is another
 * sidecar, the model never gives the same answer twice, and there is a gate before it answers.
 */
class EmbeddedWorld extends World {
  #answers = 0;
  #refusals = 0;

  features() {
    return { pipeline: [{ embed: { text: `${this.prefix}\${n}`, into: 'vector', model: 'm' } }] };
  }

  resultsToCompare() {
    return {
      forEmbed: () => new StoredResults(new ResultIndex(this.client, this.index.owner)).lookUp,
      embed() {},
    };
  }

  writersRender() {
    const { obtain } = new StepResults(new StoredResults(new ResultIndex(this.client, this.index.owner)));
    const embed = () => async (texts, deliver) => {
      await this.gate();
      if (this.#refusals-- > 0) throw new ProblemError('The model answers HTTP 429', 'Wait.');
      for (const at of texts.keys()) deliver(at, `[1,${++this.#answers}]`);
    };
    const obtainAndRecord = async (...parameters) => {
      const results = await obtain(...parameters);
      if (results.values().some(({ isDeferred, outage }) => isDeferred && !outage)) this.seen.add('deferred');
      return results;
    };
    const context = { forEmbed: () => obtainAndRecord, embed, readMappedDimensions: async () => 2 };
    return renderFor(this.source, this.target, undefined, context);
  }

  start() {
    this.setModelStalled(false);
    return super.start();
  }

  /** Batches stop waiting for the model at once, or wait for its gate. */
  setModelStalled(isStalled) {
    timings.resultStallMs = isStalled ? 0 : STALL_DISABLED_MS;
  }

  /** Caches a vector of the wrong size for the text of `n`, as an earlier release could. */
  async cacheInvalidVector(n) {
    const resultKey = digestOf('embed', modelIdentity({ model: 'm' }), `${this.prefix}${n}`);
    await new ResultIndex(this.client, this.index.owner).create([[resultKey, '[1,2,3]']]);
  }

  refuse() {
    this.#refusals = 1;
  }

  /** Someone else overwrites the documents of a key at rest, and a reconcile is asked for. */
  async tamper(key) {
    await this.finish();
    const stored = await this.index.documents.get(this.idsOf(key).filter((id) => this.model.has(id)));
    for (const [id, { version }] of [...stored].slice(0, 2))
      await bulkTarget(this.client, this.index.writeAlias).send(
        [{ id, source: Buffer.from('{"n":-1}') }],
        version + 1,
      );
    if (stored.size > 0) this.seen.add('tampered');
    await this.map.raiseGap('request');
    this.leader.reconciler.hurry();
  }

  /** The fingerprints must agree that the documents are right, or the next reconcile would write them again. */
  async finish() {
    const documents = await super.finish();
    const render = this.render;
    const sides = { grid: this.realGrid, render, documents: this.index.documents };
    const judged = await all(judgeIds(sides, [...this.model.keys()], this.facts.fidelity));
    this.violations.push(...judged.filter(({ verdict }) => verdict !== 'right').slice(0, 1));
    const resultKeys = judged.flatMap(({ outcome }) => outcome.results ?? []);
    const { results } = await new ResultIndex(this.client, this.index.owner).get([...new Set(resultKeys)]);
    this.violations.push(...results.values().filter((vector) => JSON.parse(vector).length !== 2));
    return documents;
  }
}

test('with vectors that the index leaves out, each document ends right, and its fingerprint says so', async () => {
  overrideTimings({ resultStallMs: STALL_DISABLED_MS });
  const moreSteps = [
    step(2, 'setModelStalled', fc.boolean()),
    step(2, 'cacheInvalidVector', value),
    step(1, 'loseAuxiliary', fc.constantFrom('lineageSetup', 'resultSetup')),
    step(1, 'refuse'),
    step(1, 'tamper', key),
    step(14, 'openGate', choice),
  ];
  const spec = { hasLineage: true, hasResults: true, mappings: { _source: { excludes: ['vector'] } } };
  const examples = [
    [
      ['set', 0, 0],
      ['tamper', 0],
    ],
    [
      ['cacheInvalidVector', 1],
      ['setModelStalled', true],
      ['set', 0, 1],
    ],
  ];
  const seen = await playHistories({ World: EmbeddedWorld, spec, moreSteps, examples, runs: 15 });
  expect(seen).toEqual(expect.arrayContaining(['tampered', 'flushed ids', 'deferred']));
}, 900_000);
