import type { Command } from 'commander';
import { type ClientOptions, call, clientCommand, riverPath } from './client.ts';
import { counted, print } from './output.ts';
import { follow } from './progress.ts';
import { readRiverFile } from './river-file.ts';
import { statusLines } from './status-lines.ts';

type RebuildOptions = ClientOptions & { force: boolean; wait: boolean; cancel?: boolean };

async function rebuild(
  options: RebuildOptions,
  name: string,
  route: string,
  body?: string | Buffer,
): Promise<void> {
  const reply = await (options.cancel
    ? call<{ result: string }>(options, 'DELETE', riverPath(name, '/_reindex'))
    : call<{ result: string }>(options, 'POST', riverPath(name, `/${route}?force=${options.force}`), body));
  if (options.cancel || !options.wait) return print(options, reply, () => `${name}: ${reply.result}`);
  // A swap that was refused goes on saying so until it has noticed the force.
  const status = await follow(options, name, ({ rebuild: running }) =>
    options.force && running?.problem?.cause.startsWith('The swap is refused')
      ? { ...running, state: 'live' }
      : running,
  );
  print(options, status, () => statusLines(status));
  if (status.rebuild) process.exitCode = 1;
}

const withRebuildOptions = (command: Command) =>
  command
    .option('--force', 'swap even if search would lose documents', false)
    .option('--cancel', 'cancel the one that is running')
    .option('--no-wait', 'return once it has started');

export function addRebuildCommands(program: Command): void {
  withRebuildOptions(
    clientCommand(
      program,
      'reindex <name> [file]',
      'build a new index, optionally from a new river document, and swap it in',
    ),
  ).action(async (name: string, file: string | undefined, options: RebuildOptions) =>
    rebuild(options, name, '_reindex', file === undefined ? undefined : await readRiverFile(file)),
  );

  withRebuildOptions(
    clientCommand(program, 'rollback <name>', 'catch the previous index up and swap it back in'),
  ).action((name: string, options: RebuildOptions) => rebuild(options, name, '_rollback'));

  clientCommand(program, 'prune <name>', 'delete the indices kept for a rollback').action(
    async (name: string, options: ClientOptions) => {
      const reply = await call<{ removed: number }>(options, 'DELETE', riverPath(name, '/_previous'));
      print(options, reply, () => `${name}: removed ${counted(reply.removed, 'previous generation')}`);
    },
  );
}
