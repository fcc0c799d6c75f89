import { z } from 'zod';
import { count, problem } from './common.ts';
import { verifyReply } from './inspection.ts';

const phase = z.enum(['map', 'reduce', 'verify']);
const time = z.iso.datetime();

/** What replies show of a map-reduce request. */
const summary = z.object({
  module: z.string(),
  input: z.record(z.string(), z.unknown()).describe("The grid's type, and the settings that choose entries"),
  output: z.object({ prefix: z.string() }),
});
export type RequestSummary = z.output<typeof summary>;

export const jobStarted = z.object({ id: z.string().describe('For GET /_jobs/{id}') });

export const jobProgress = z.object({
  phase: z.enum([...phase.options, 'publish']).nullable(),
  done: count().describe('Work items that are done'),
  total: count().describe('Work items. It grows while splitting, and again when the reducers start'),
  splitting: z.boolean().describe('Work items are still being added'),
  keys: count().describe('Distinct keys or ids found so far'),
  read: count().describe('Entries read'),
  skipped: count().describe('Keys that were left out, or deleted after the scan'),
  shuffleBytes: count().describe('Map output staged for the reducers'),
  written: count().describe('Results written'),
});

export const jobResult = z
  .looseObject({
    results: count().optional().describe('Keys that a map-reduce job published'),
    ...verifyReply.omit({ indices: true, paused: true }).partial().shape,
  })
  .describe('Of a map-reduce job only "results"; of a verify job all the rest');

export const jobOverview = z.object({
  id: z.string(),
  type: z.enum(['mapreduce', 'verify']),
  state: z.enum(['waiting', 'running', 'completed', 'failed', 'cancelled']),
  progress: jobProgress,
  master: z.string().nullable().describe('The node id that leads the job'),
  problem: problem.nullable(),
  error: z.string().nullable().describe('Why it failed'),
  result: jobResult.nullable(),
  createdAt: time,
  startedAt: time.nullable(),
  finishedAt: time.nullable(),
  ...summary.partial().shape,
  schedule: z.string().optional().describe('The schedule that started it'),
  river: z.string().optional().describe('The river of a verify job'),
  repair: z.boolean().optional().describe('Whether a verify job starts a reconcile if it finds a difference'),
});
export type JobOverview = z.output<typeof jobOverview>;

export const jobStatus = jobOverview.extend({
  counters: z.record(z.string(), z.number()).describe('By name; at most 1,000 until the job ends'),
});
export type JobStatus = z.output<typeof jobStatus>;

export const jobList = z.object({ jobs: z.array(jobOverview).describe('Newest first') });
export type JobList = z.output<typeof jobList>;

export const itemStatus = z.object({
  item: z.int().describe('Its number, from 1'),
  phase,
  size: count().describe('Its keys, ids or partitions'),
  state: z.enum(['waiting', 'active', 'completed', 'failed', 'cancelled']),
  attempts: count(),
  worker: z.string().optional().describe('The node id of its latest attempt'),
  error: z.string().optional().describe('Of the last attempt that failed'),
});
export type ItemStatus = z.output<typeof itemStatus>;

export const itemList = z.object({ items: z.array(itemStatus) });

export const schedule = z.object({
  name: z.string(),
  every: z.string().optional().describe('A duration such as "1h"'),
  cron: z.string().optional(),
  timezone: z.string().optional(),
  ...summary.shape,
  next: time.nullable().describe('When it runs next'),
});
export type Schedule = z.output<typeof schedule>;

export const scheduleList = z.object({ schedules: z.array(schedule) });
