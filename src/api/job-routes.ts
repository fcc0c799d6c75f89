import { jobSettings } from '../jobs/map-reduce/request.ts';
import { timingSettings } from '../jobs/schedules.ts';
import { acknowledgement } from '../replies/common.ts';
import { itemList, jobList, jobStarted, jobStatus, scheduleList } from '../replies/jobs.ts';
import type { Sidecar } from '../sidecar.ts';
import { route } from './route.ts';

export const jobRoutes = ({ jobs }: Sidecar) => [
  route({
    method: 'POST',
    url: '/_jobs',
    summary: 'Start a map-reduce job',
    body: jobSettings,
    status: 202,
    reply: jobStarted,
    handle: ({ json }) => jobs.submit(json()),
  }),
  route({
    method: 'GET',
    url: '/_jobs',
    summary: 'The unfinished and the latest finished jobs, newest first',
    reply: jobList,
    handle: async () => ({ jobs: await jobs.list() }),
  }),
  route({
    method: 'GET',
    url: '/_jobs/:id',
    summary: "A job's state, progress and counters",
    reply: jobStatus,
    handle: ({ params }) => jobs.get(params.id),
  }),
  route({
    method: 'GET',
    url: '/_jobs/:id/_items',
    summary: "The status of each of a job's work items",
    reply: itemList,
    handle: async ({ params }) => ({ items: await jobs.items(params.id) }),
  }),
  route({
    method: 'DELETE',
    url: '/_jobs/:id',
    summary: 'Cancel a job',
    reply: jobStatus,
    handle: ({ params }) => jobs.cancel(params.id),
  }),
  route({
    method: 'GET',
    url: '/_jobs/_schedules',
    summary: 'The jobs that repeat',
    reply: scheduleList,
    handle: async () => ({ schedules: await jobs.schedules.list() }),
  }),
  route({
    method: 'PUT',
    url: '/_jobs/_schedules/:name',
    summary: 'Repeat a job, at an interval or by a cron expression',
    body: jobSettings.extend(timingSettings.shape),
    reply: acknowledgement('replaced'),
    otherReplies: { 201: acknowledgement('created') },
    async handle({ params: { name }, json, reply }) {
      const { created } = await jobs.schedules.put(name, json());
      if (!created) return { name, result: 'replaced' };
      reply.code(201);
      return { name, result: 'created' };
    },
  }),
  route({
    method: 'DELETE',
    url: '/_jobs/_schedules/:name',
    summary: 'Stop repeating a job',
    reply: acknowledgement('deleted'),
    async handle({ params: { name } }) {
      await jobs.schedules.remove(name);
      return { name, result: 'deleted' };
    },
  }),
];
