import type { Command } from 'commander';
import type { Registration } from '../river/registry/registration.ts';
import { messageOf } from '../support/problem.ts';
import { type ClientOptions, call, clientCommand, riverPath } from './client.ts';
import { findRiverFiles, type RiverFile, readRiverDocument } from './find-river-files.ts';
import { print } from './output.ts';
import { readRiverFile } from './river-file.ts';

type ApplyOptions = ClientOptions & { dryRun?: boolean; deleteUnlisted?: boolean };

interface Step {
  name: string;
  result: Registration['result'] | 'deleted' | 'unlisted';
  warnings: string[];
  body?: string | Buffer;
}

function refusalOf({ name, path }: RiverFile, error: unknown): string {
  const reason = messageOf(error).replace(
    /POST this document to \S+\/_reindex/,
    () => `Run "grid-river reindex ${name} ${path}"`,
  );
  return reason.startsWith(path) ? reason : `${path}: ${reason}`;
}

/** The sidecar checks one document at a time, so it cannot see that two new rivers want the same index. */
async function claimIndices({ name, path }: RiverFile, claims: Map<string, string>): Promise<void> {
  const { define } = await import('../river/definition/definition.ts');
  for (const { place, index } of define(name, await readRiverDocument(path)).targets) {
    const other = claims.get(index.index);
    if (other) throw new Error(`${place}.index is "${index.index}", as in ${other}: an index has one river`);
    claims.set(index.index, path);
  }
}

/** What would change. Rejects with every file's refusal, if there is any. */
async function plan(files: RiverFile[], options: ApplyOptions): Promise<Step[]> {
  const { rivers } = await call<{ rivers: { name: string }[] }>(options, 'GET', '/_river');
  const steps: Step[] = [];
  const refusals: string[] = [];
  const claims = new Map<string, string>();
  for (const file of files) {
    try {
      const body = await readRiverFile(file.path);
      const reply = await call<Registration>(options, 'PUT', riverPath(file.name, '/_meta?dry_run'), body);
      await claimIndices(file, claims);
      steps.push({ name: file.name, ...reply, body });
    } catch (error) {
      refusals.push(refusalOf(file, error));
    }
  }
  if (refusals.length > 0) throw new Error(['Nothing was changed.', ...refusals].join('\n'));
  const result = options.deleteUnlisted ? 'deleted' : 'unlisted';
  for (const { name } of rivers) {
    if (!files.some((file) => file.name === name)) steps.push({ name, result, warnings: [] });
  }
  return steps;
}

/** Deletes come last, so that a refusal on the way has removed nothing. */
async function carryOut(steps: Step[], options: ApplyOptions): Promise<void> {
  const done: string[] = [];
  for (const { name, result, body } of steps) {
    if (result === 'unchanged' || result === 'unlisted') continue;
    try {
      await (body
        ? call(options, 'PUT', riverPath(name, '/_meta'), body)
        : call(options, 'DELETE', riverPath(name)));
      done.push(`${name} was ${result}`);
    } catch (error) {
      const before = done.length > 0 ? `Before it, ${done.join(', ')}.` : 'Nothing was changed before it.';
      throw new Error(`Stopped at ${name}: ${messageOf(error)}\n${before} Mend that and apply again.`);
    }
  }
}

function stepLines({ name, result, warnings }: Step, dryRun?: boolean): string[] {
  if (result === 'unlisted') return [`${name}: has no file, and is kept; --delete-unlisted would delete it`];
  const outcome = dryRun && result !== 'unchanged' ? `would be ${result}` : result;
  return [
    `${name}: ${outcome}${result === 'deleted' ? '; its index stays' : ''}`,
    ...warnings.map((warning) => `  warning: ${warning}`),
  ];
}

export function addApplyCommand(program: Command): void {
  clientCommand(
    program,
    'apply <files...>',
    'make the registered rivers match JSON or YAML files, or directories of them; each file names its river',
  )
    .option('--dry-run', 'check the files and say what would change')
    .option('--delete-unlisted', 'delete the rivers that have no file; their indices stay')
    .action(async (paths: string[], options: ApplyOptions) => {
      const steps = await plan(findRiverFiles(paths), options);
      if (!options.dryRun) await carryOut(steps, options);
      const rivers = steps.map(({ name, result, warnings }) => ({ name, result, warnings }));
      print(options, { dryRun: Boolean(options.dryRun), rivers }, () =>
        steps.flatMap((step) => stepLines(step, options.dryRun)),
      );
    });
}
