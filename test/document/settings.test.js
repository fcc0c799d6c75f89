import { expect, test } from 'vitest';
import { z } from 'zod';
import { formatSetting, modulesOf, pipelineSetting, querySetting } from '../../src/document/settings.ts';

const settings = z.object({ query: querySetting, format: formatSetting, pipeline: pipelineSetting });

test('the defaults change nothing, and the schema can be published', () => {
  expect(settings.parse({})).toEqual({ query: 'true', format: 'json', pipeline: [] });
  const { properties } = z.toJSONSchema(settings, { io: 'input' });
  expect(properties.pipeline.items.properties.cast.additionalProperties.enum).toContain('boolean');
});

test('a pipeline stays plain data and lists its modules', () => {
  const steps = [{ module: 'a' }, { set: { n: 2n ** 60n } }, { jsonata: '$' }, { module: 'a' }];
  expect(pipelineSetting.parse(steps)).toEqual(steps);
  expect(modulesOf(steps)).toEqual(['a']);
});

test.each([
  [{ query: 'price >' }, 'query', /position 8/],
  [{ format: 'xml' }, 'format', /jackson, java, json, msgpack, php, pickle, text/],
  [{ pipeline: { exclude: ['a'] } }, 'pipeline', /list of steps/],
  [{ pipeline: [{ drop: ['a'] }] }, 'pipeline.0', /"drop".*include, exclude/],
  [{ pipeline: ['exclude'] }, 'pipeline.0', /exactly one/],
  [{ pipeline: [{}] }, 'pipeline.0', /exactly one/],
  [{ pipeline: [{ exclude: ['a'], filter: 'true' }] }, 'pipeline.0', /of its own/],
  [{ pipeline: [{ include: [] }] }, 'pipeline.0.include', /list of paths/],
  [{ pipeline: [{ include: ['a..b'] }] }, 'pipeline.0.include.0', /joined by dots/],
  [{ pipeline: [{ exclude: ['lines[0].sku'] }] }, 'pipeline.0.exclude.0', /every element/],
  [{ pipeline: [{ exclude: ['$.sku'] }] }, 'pipeline.0.exclude.0', /JSONPath/],
  [{ pipeline: [{ rename: { 'a*': 'b' } }] }, 'pipeline.0.rename.a*', /one field/],
  [{ pipeline: [{ rename: ['a', 'b'] }] }, 'pipeline.0.rename', /an object such as/],
  [{ pipeline: [{ cast: { a: 'money' } }] }, 'pipeline.0.cast.a', /string, number/],
  [{ pipeline: [{ set: { a: Number.POSITIVE_INFINITY } }] }, 'pipeline.0.set', /Infinity/],
  [{ pipeline: [{ filter: 'a = b' }] }, 'pipeline.0.filter', /position 5/],
  [{ pipeline: [{ jsonata: '{"a": (1 }' }] }, 'pipeline.0.jsonata', /position 10/],
  [{ pipeline: [{ module: '../x' }] }, 'pipeline.0.module', /bare name/],
])('%o is refused', (input, key, message) => {
  const { issues } = settings.safeParse(input).error;
  expect(issues.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
    [key, expect.stringMatching(message)],
  ]);
});
