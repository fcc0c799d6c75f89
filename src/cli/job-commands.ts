import { Command } from 'commander';
import { parseTyped, stringifyJson } from '../document/json.ts';
import type { JobOverview, JobStatus } from '../jobs/job-status.ts';
import type { JobRequest } from '../jobs/map-reduce/request.ts';
import type { Schedule } from '../jobs/schedules.ts';
import type { ItemStatus } from '../jobs/state/work-items.ts';
import { type ServeOptions, settingsOf } from '../settings.ts';
import { pause } from '../support/waiting.ts';
import { type ClientOptions, call, clientCommand } from './client.ts';
import { itemLines, jobLines, jobListLines, jobProgressLine, scheduleLines } from './job-lines.ts';
import { print, printable } from './output.ts';
import { readRiverFile } from './river-file.ts';
import { withServeOptions } from './serve-command.ts';

const POLL_MS = 250;
const LOCAL_FLAGS = /^(redis(-.+)?|namespace|modules|secrets)$/;

type JobFlags = { keys?: string[]; exclude?: string[]; output?: string } & Partial<
  Record<'format' | 'query' | 'partitions' | 'batchSize' | 'every' | 'cron' | 'timezone', string>
>;

const jobPath = (id: string, rest = '') => `/_jobs/${encodeURIComponent(id)}${rest}`;
const schedulePath = (name: string) => `/_jobs/_schedules/${encodeURIComponent(name)}`;
const collect = (value: string, earlier: string[] = []) => [...earlier, value];

function withJobFlags(command: Command): Command {
  return command
    .argument(
      '<job>',
      'the name of a module, or a JSON or YAML file with the whole job (- for standard input)',
    )
    .option('--keys <glob>', 'the input; may be repeated', collect)
    .option('--exclude <glob>', 'keys to leave out; may be repeated', collect)
    .option('--query <condition>', 'which entries to map')
    .option('--format <format>', 'json, text or msgpack')
    .option('--output <prefix>', 'what the keys of the results start with')
    .option('--partitions <count>', 'reducers (default: 8)')
    .option('--batch-size <count>', 'keys in one work item');
}

/** A file's `input` is either the section itself, or holds it under the name of its grid. */
async function inputWith(input: JobRequest['input'] | undefined, section: object) {
  const { gridTypes } = await import('../grid-listener/grid-types.ts');
  const type = Object.keys(gridTypes).find((name) => input?.[name]);
  if (type === undefined) return { ...input, ...section };
  return { ...input, [type]: { ...(input?.[type] as object), ...section } };
}

/** Flags override what a file says. */
async function requestOf(job: string, flags: JobFlags): Promise<JobRequest> {
  const isFile = job === '-' || /\.(json|ya?ml)$/i.test(job);
  if (!isFile && !(flags.keys && flags.output !== undefined))
    throw new Error(`Give the input and the output, as in: --keys 'doc:*' --output words:`);
  const base = (isFile ? parseTyped(String(await readRiverFile(job))) : { module: job }) as JobRequest;
  const given = (settings: object) =>
    Object.fromEntries(Object.entries(settings).filter(([, v]) => v !== undefined));
  const { keys, exclude, query, format, output, partitions, batchSize, every, cron, timezone } = flags;
  const section = given({ keys, exclude, query, format });
  return {
    ...base,
    ...given({ partitions, batchSize, every, cron, timezone }),
    ...(Object.keys(section).length > 0 && { input: await inputWith(base?.input, section) }),
    ...(output !== undefined && { output: { prefix: output } }),
  };
}

async function followJob(options: ClientOptions, id: string): Promise<JobStatus> {
  const draws = process.stderr.isTTY && !options.json;
  const clear = draws ? '\r\x1b[K' : '';
  for (let lastCause: string | undefined; ; await pause(POLL_MS)) {
    const status = await call<JobStatus>(options, 'GET', jobPath(id));
    const { problem } = status;
    process.stderr.write(clear);
    if (status.finishedAt) return status;
    if (problem && problem.cause !== lastCause) console.error(printable(`${problem.cause}. ${problem.fix}`));
    lastCause = problem?.cause ?? lastCause;
    if (draws) process.stderr.write(`${id}: ${jobProgressLine(status)}`);
  }
}

async function runHere(request: JobRequest, options: ServeOptions): Promise<JobStatus> {
  const { redis, namespace, modules, secrets } = settingsOf({ ...options, host: undefined, port: undefined });
  const { runJobLocally } = await import('../jobs/local-run.ts');
  const interrupted = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => interrupted.abort());
  return runJobLocally(request, { redis, namespace, modules, secrets, signal: interrupted.signal });
}

function report(options: ClientOptions, status: JobStatus): void {
  print(options, status, () => jobLines(status));
  if (status.state === 'failed' || status.state === 'cancelled') process.exitCode = 1;
}

function addRun(jobs: Command): void {
  const run = withJobFlags(
    clientCommand(jobs, 'run', 'run a map-reduce job; exits with 1 unless it completes'),
  )
    .option('--no-wait', 'print its id and return')
    .option('--local', 'run it in this process, with no sidecar; without --modules, the module is a path')
    .action(async (job: string, options: ClientOptions & JobFlags & { wait: boolean; local?: boolean }) => {
      const request = await requestOf(job, options);
      if (options.local) return report(options, await runHere(request, options as object));
      const reply = await call<{ id: string }>(options, 'POST', '/_jobs', stringifyJson(request));
      if (options.wait) report(options, await followJob(options, reply.id));
      else print(options, reply, () => reply.id);
    });
  for (const option of withServeOptions(new Command()).options) {
    if (LOCAL_FLAGS.test(option.name())) run.addOption(option.helpGroup('With --local:'));
  }
}

function addScheduleCommands(jobs: Command): void {
  withJobFlags(clientCommand(jobs, 'schedule <name>', 'repeat a job'))
    .option('--every <duration>', 'such as 15m; the first run starts now')
    .option('--cron <expression>', 'such as "0 3 * * *"')
    .option('--timezone <name>', 'of --cron (default: UTC)')
    .action(async (name: string, job: string, options: ClientOptions & JobFlags) => {
      const body = stringifyJson(await requestOf(job, options));
      const reply = await call<{ result: string }>(options, 'PUT', schedulePath(name), body);
      print(options, reply, () => `${name}: ${reply.result}`);
    });

  clientCommand(jobs, 'schedules', 'list the jobs that repeat').action(async (options: ClientOptions) => {
    const reply = await call<{ schedules: Schedule[] }>(options, 'GET', '/_jobs/_schedules');
    print(options, reply, () => scheduleLines(reply.schedules));
  });

  clientCommand(jobs, 'unschedule <name>', 'stop repeating a job').action(
    async (name: string, options: ClientOptions) =>
      print(options, await call(options, 'DELETE', schedulePath(name)), () => `${name}: deleted`),
  );
}

export function addJobCommands(program: Command): void {
  const jobs = program.command('job').description('run and watch jobs over the grid');
  addRun(jobs);

  clientCommand(
    jobs,
    'status <id>',
    "show a job's progress and counters; exits with 1 if it failed or was cancelled",
  )
    .option('--wait', 'until it has ended')
    .action(async (id: string, options: ClientOptions & { wait?: boolean }) =>
      report(
        options,
        await (options.wait ? followJob(options, id) : call<JobStatus>(options, 'GET', jobPath(id))),
      ),
    );

  clientCommand(jobs, 'items <id>', "list a job's work items").action(
    async (id: string, options: ClientOptions) => {
      const reply = await call<{ items: ItemStatus[] }>(options, 'GET', jobPath(id, '/_items'));
      print(options, reply, () => itemLines(reply.items));
    },
  );

  clientCommand(jobs, 'list', 'list the jobs, newest first').action(async (options: ClientOptions) => {
    const reply = await call<{ jobs: JobOverview[] }>(options, 'GET', '/_jobs');
    print(options, reply, () => jobListLines(reply.jobs));
  });

  clientCommand(jobs, 'cancel <id>', 'cancel a job').action(async (id: string, options: ClientOptions) => {
    const status = await call<JobStatus>(options, 'DELETE', jobPath(id));
    print(options, status, () => jobLines(status));
  });

  addScheduleCommands(jobs);
}
