import { z } from 'zod';
import { count, epochMs } from './common.ts';

export const failure = z.object({ id: z.string(), reason: z.string(), timestamp: epochMs('When it failed') });

export const failureList = z.object({
  total: count(),
  unlisted: count().describe('Failures that are only counted, because the list was full'),
  failures: z.array(failure.extend({ index: z.string() })).describe('Newest first'),
});
export type FailureList = z.output<typeof failureList>;

const entry = z.unknown().describe("The first 64 KiB of the source's value; null if there is none");

const relatedKey = z.object({
  key: z.string(),
  from: z.string().optional().describe("Its cache or map, if that is not the entry's"),
  member: z.string().optional(),
  state: z.enum(['present', 'absent', 'unreadable']),
});

const outcome = {
  action: z.enum(['index', 'delete', 'fail']).describe('What a writer would do'),
  document: z.unknown().describe('What the entry makes, or null. Of a very large one, its beginning as text'),
  reason: z.string().nullable().describe('Why the entry makes no document, or why that is not whole'),
  documentId: z.string().nullable().describe("The document's _id, which is the key unless index.id is set"),
  routing: z.string().nullable().describe('What index.routing gives'),
  related: z.array(relatedKey).describe('The keys that its lookups read, in order'),
};

export const explainedTarget = z.object({
  index: z.string(),
  entry,
  entryExists: z.boolean().nullable().describe('Whether the source has the key; null if it was not asked'),
  ...outcome,
  action: z
    .enum([...outcome.action.options, 'none'])
    .describe('What a writer would do; none if the river has nothing to read for this id'),
  indexed: z.unknown().describe('The document in the index, or null'),
  indexedRoutings: z.array(z.string()).describe('The routing of each copy in the index, if any has one'),
  version: z.int().nullable().describe("The indexed document's version"),
  writtenAt: epochMs('When the document was last written').nullable(),
  verdict: z
    .enum(['right', 'missing', 'stale', 'unwanted', 'orphaned', 'failed'])
    .nullable()
    .describe('How the index compares. unwanted: the entry makes no document. orphaned: there is no entry'),
  pending: z
    .object({
      op: z.enum(['add', 'delete']),
      timestamp: epochMs('When the latest change was recorded'),
      seq: z.int().describe('The same in microseconds'),
      since: z.int().describe('Since when the id has waited, in epoch microseconds'),
    })
    .nullable()
    .describe('The request that waits for a writer'),
  failure: failure.nullable(),
});
export type ExplainedTarget = z.output<typeof explainedTarget>;

export const explanation = z.object({
  id: z.string(),
  ...explainedTarget.shape,
  outputs: z.array(explainedTarget).describe("The same for each of the river's other indices"),
});
export type Explanation = z.output<typeof explanation>;

export const previewEntry = z.object({
  id: z.string(),
  entry,
  ...outcome,
  outputs: z.array(z.object({ index: z.string(), ...outcome })),
});
export type PreviewEntry = z.output<typeof previewEntry>;

export const previewReply = z.object({
  read: count().describe('Entries that were read to find these'),
  failed: count().describe('Those of them that fail in some index'),
  entries: z.array(previewEntry).describe('Those that fail come first, and those that are left out last'),
  warnings: z.array(z.string()),
});
export type PreviewReply = z.output<typeof previewReply>;

const ids = z.array(z.string());

export const verifyReport = z.object({
  checked: count().describe('Entries that should have a document'),
  missing: count().describe('Entries that lack their document'),
  stale: count().describe('Documents that differ from what their entry makes'),
  orphaned: count().describe('Documents that should not be there'),
  failed: count().describe('Entries that cannot be indexed'),
  pending: count().describe('Ids that differ while a change to them is still on its way'),
  samples: z
    .object({ missing: ids, stale: ids, orphaned: ids, failed: ids })
    .describe('Up to 10 ids of each kind'),
});

export const verifyReply = z.object({
  ...verifyReport.shape,
  paused: z.boolean().describe('The river is paused, so the pending ids stay as they are'),
  repairing: z.boolean().describe('A reconcile was started'),
  indices: z.record(z.string(), verifyReport).optional().describe('By index, if the river has several'),
});
export type VerifyReply = z.output<typeof verifyReply>;
