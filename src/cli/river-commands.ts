import type { Command } from 'commander';
import { stringifyJson } from '../document/json.ts';
import type { RiverStatus } from '../replies/status.ts';
import type { Registration } from '../river/registry/registration.ts';
import { type ClientOptions, call, clientCommand, riverPath } from './client.ts';
import { count, counted, print, table } from './output.ts';
import { followLoad } from './progress.ts';
import { readInput, readRiverFile } from './river-file.ts';
import { statusLines } from './status-lines.ts';

type Previewed = { id: string; entry: unknown; action: string; document: unknown; reason: string | null };
type Preview = {
  read: number;
  failed: number;
  entries: (Previewed & { outputs: (Previewed & { index: string })[] })[];
  warnings: string[];
};

const resultOf = ({ action, document, reason }: Previewed) =>
  action === 'index' ? stringifyJson(document) : `${action === 'fail' ? 'FAILS' : 'none'}: ${reason}`;

function previewLines({ entries, warnings, read, failed }: Preview): string[] {
  const lines = entries.flatMap((entry) => {
    const rows = [
      ['entry', stringifyJson(entry.entry)],
      ['document', resultOf(entry)],
      ...entry.outputs.map((output) => [output.index, resultOf(output)]),
    ];
    return [entry.id, ...table(rows).map((line) => `  ${line}`)];
  });
  return [
    ...(lines.length > 0 ? lines : ['No entry matches: check the source section.']),
    ...(failed > 0 ? [`${count(failed)} of ${counted(read, 'key')} read would fail.`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}

/** A command that makes one call without a body and says how it went. */
function addSimpleCommand(
  program: Command,
  verb: string,
  description: string,
  method: string,
  path: string,
): void {
  clientCommand(program, `${verb} <name>`, description).action(
    async (name: string, options: ClientOptions) => {
      const reply = await call<{ result: string }>(options, method, riverPath(name, path));
      print(options, reply, () => `${name}: ${reply.result}`);
    },
  );
}

export function addRiverCommands(program: Command): void {
  clientCommand(
    program,
    'put <name> [file]',
    'register or replace a river from a JSON or YAML file, or from standard input',
  )
    .option('--wait', 'wait until the river is live (the default on a terminal)')
    .option('--no-wait', 'return once it is registered')
    .action(async (name: string, file: string | undefined, options: ClientOptions & { wait?: boolean }) => {
      const reply = await call<Registration>(
        options,
        'PUT',
        riverPath(name, '/_meta'),
        await readRiverFile(file ?? '-'),
      );
      const status =
        (options.wait ?? (process.stderr.isTTY && !options.json))
          ? await followLoad(options, name)
          : undefined;
      const lines = () =>
        status ? statusLines(status) : reply.warnings.map((warning) => `warning: ${warning}`);
      print(options, { ...reply, status }, () => [`${name}: ${reply.result}`, ...lines()]);
      if (status?.problem) process.exitCode = 1;
    });

  clientCommand(program, 'list', 'list the rivers').action(async (options: ClientOptions) => {
    const reply = await call<{ rivers: RiverStatus[] }>(options, 'GET', '/_river');
    const rows = reply.rivers.map((river) => [
      river.name,
      river.type,
      river.state,
      count(river.pending),
      count(river.lagMs),
      count(river.failures),
    ]);
    print(options, reply, () =>
      rows.length > 0
        ? table([['RIVER', 'TYPE', 'STATE', 'PENDING', 'LAG MS', 'FAILURES'], ...rows])
        : 'No rivers yet. Register one with "grid-river put NAME FILE".',
    );
  });

  clientCommand(program, 'get <name>', "print a river's document").action(
    async (name: string, options: ClientOptions) => {
      print({ json: true }, await call(options, 'GET', riverPath(name, '/_meta')), () => '');
    },
  );

  clientCommand(program, 'status <name>', "show a river's state, lag and problem")
    .option('--wait', 'follow a load or reconcile to its end')
    .action(async (name: string, options: ClientOptions & { wait?: boolean }) => {
      const status = await (options.wait
        ? followLoad(options, name)
        : call<RiverStatus>(options, 'GET', riverPath(name, '/_status')));
      print(options, status, () => statusLines(status));
    });

  addSimpleCommand(program, 'delete', 'stop a river and remove its state; its index stays', 'DELETE', '');
  addSimpleCommand(
    program,
    'pause',
    'stop writing to the index; changes are still recorded',
    'POST',
    '/_pause',
  );
  addSimpleCommand(program, 'resume', 'write to the index again', 'POST', '/_resume');

  clientCommand(
    program,
    'flush <name> [ids...]',
    'wait until every earlier change is searchable, or only those of the given ids',
  )
    .option('--timeout <duration>', 'how long to wait', '30s')
    .action(async (name: string, ids: string[], options: ClientOptions & { timeout: string }) => {
      const reply = await call<{ failures?: number }>(
        options,
        'POST',
        riverPath(name, `/_flush?timeout=${encodeURIComponent(options.timeout)}`),
        ids.length > 0 ? JSON.stringify({ ids }) : undefined,
      );
      const failures = `, but for ${count(reply.failures ?? 0)} failures that "grid-river failures ${name}" lists`;
      print(options, reply, () => `${name}: flushed${reply.failures ? failures : ''}`);
    });

  clientCommand(
    program,
    'preview <file>',
    'show what a river document would make of real entries; writes nothing',
  )
    .option('--size <count>', 'how many entries', '10')
    .option('--river <name>', 'the river that it is for, whose index has the mapping to try')
    .action(async (file: string, options: ClientOptions & { size: string; river?: string }) => {
      const reply = await call<Preview>(
        options,
        'POST',
        `/_river/_preview?size=${encodeURIComponent(options.size)}${options.river ? `&river=${encodeURIComponent(options.river)}` : ''}`,
        await readRiverFile(file),
      );
      print(options, reply, () => previewLines(reply));
    });

  clientCommand(
    program,
    'changes <name> [file]',
    'submit change requests as NDJSON, from a file or standard input',
  ).action(async (name: string, file: string | undefined, options: ClientOptions) => {
    const reply = await call<{ accepted: number }>(
      options,
      'POST',
      riverPath(name, '/_changes'),
      await readInput(file ?? '-'),
    );
    print(options, reply, () => `${name}: ${counted(reply.accepted, 'request')} accepted`);
  });
}
