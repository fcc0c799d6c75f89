import { z } from 'zod';
import { count } from './common.ts';

export const discoveredField = z.object({
  path: z.string(),
  type: z
    .enum(['integer', 'float', 'boolean', 'date', 'text', 'object', 'binary', 'secret'])
    .describe('What fits all sampled values. The river excludes a binary or secret field'),
  isList: z.boolean(),
  examples: z.array(z.unknown()).describe('Up to three values as they are stored; none of a secret'),
});
export type DiscoveredField = z.output<typeof discoveredField>;

export const discoveredFamily = z.object({
  keys: z.string().describe('A glob of its keys; * for a cache of a Java grid'),
  name: z.string().describe('A name for its river'),
  count: count().describe('Its entries. An estimate unless the scan was complete'),
  type: z.string().nullable().describe("As Redis's TYPE answers"),
  format: z.string().nullable().describe('Null where no value is stored as bytes'),
  compression: z.string().nullable(),
  sampled: count().describe('Values that were read'),
  fields: z.array(discoveredField),
  guesses: z.array(z.string()).describe('What the river takes for granted'),
  river: z.record(z.string(), z.unknown()).optional().describe('A river document to register'),
  reason: z.string().optional().describe('In place of a river: why the family should not be indexed'),
});
export type DiscoveredFamily = z.output<typeof discoveredFamily>;

export const discovery = z.object({
  scanned: count().describe('Keys whose names were looked at'),
  complete: z.boolean().describe('Those were all the keys'),
  unlisted: count().describe('The smallest families, beyond the 100 that are listed'),
  warnings: z.array(z.string()),
  families: z.array(discoveredFamily).describe('Those with a river first, then the largest first'),
});
export type Discovery = z.output<typeof discovery>;

export const searchReply = z.object({
  total: count().describe('Documents that match'),
  hits: z.array(z.object({ id: z.string(), document: z.unknown() })).describe('The best first'),
});
export type SearchReply = z.output<typeof searchReply>;
