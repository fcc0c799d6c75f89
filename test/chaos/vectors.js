// A river that embeds each entry into an index that trims `_source`, so that reconciles go by fingerprints.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { restoreVector, vectorOf } from '../support/model-server.js';

export const withEmbedStep = ({ index, pipeline = [] }, url) => ({
  index: { ...index, mappings: { _source: { excludes: ['trimmed'] } } },
  pipeline: [
    ...pipeline,
    { set: { trimmed: true } },
    { embed: { text: '${n}', into: 'vector', model: 'small', url, timeout: '1s' } },
  ],
});

/** A search hit without its vector, unless that is not the one of its text. */
export function withoutVector({ _source: { vector, ...rest }, ...hit }) {
  const isRight = isDeepStrictEqual(restoreVector(vector), vectorOf(rest.n));
  return { ...hit, _source: isRight ? rest : { ...rest, wrongVector: vector ?? null } };
}

const modelFault = (name, answer) => ({
  name: `model: ${name}`,
  weight: 3,
  holds: ['the model'],
  async inject({ stage: { model }, linger }) {
    const before = model.requests.length;
    model.intercept(answer);
    await linger();
    model.intercept();
    return model.requests.length > before;
  },
});

export const MODEL_FAULTS = [
  modelFault('429 with Retry-After', () => ({ status: 429, headers: { 'retry-after': '1' }, body: {} })),
  modelFault('every text refused', () => ({ status: 400, body: {} })),
  modelFault('answers too late', () => sleep(1500)),
];
