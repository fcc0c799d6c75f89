import type { Command } from 'commander';
import type { Failure } from '../change-map/change-map.ts';
import { explainPath } from '../client/options.ts';
import { stringifyJson } from '../document/json.ts';
import { DIFFERENCES, type VerifyReport } from '../reconcile/verify-report.ts';
import type { VerifyReply } from '../replies/inspection.ts';
import type { ReconcileReply } from '../replies/rivers.ts';
import { type ClientOptions, call, clientCommand, riverPath } from './client.ts';
import { count, counted, localTime, print, table, timeZone } from './output.ts';

function reportLines(name: string, report: VerifyReport, paused: boolean): string[] {
  const rows = DIFFERENCES.map((kind) => [`  ${kind}`, count(report[kind]), report.samples[kind].join(', ')]);
  const why = paused ? 'the river is paused' : 'a change is on its way';
  const pending = report.pending ? [`Not compared, as ${why}: ${count(report.pending)}`] : [];
  return [`${name}: ${counted(report.checked, 'entry', 'entries')} checked`, ...table(rows), ...pending];
}

function verifyLines(name: string, reply: VerifyReply): string[] {
  const reports = Object.entries(reply.indices ?? { [name]: reply });
  const repair = reply.repairing ? [`A repair has started; "grid-river flush ${name}" waits for it.`] : [];
  return [...reports.flatMap(([index, report]) => reportLines(index, report, reply.paused)), ...repair];
}

type Explanation = { outputs: object[] };

function explainCell(key: string, value: unknown): string {
  if (value === null || (key !== 'entry' && Array.isArray(value) && value.length === 0)) return '-';
  if (key === 'writtenAt') return `${localTime(value as number)} (${timeZone()})`;
  return typeof value === 'string' ? value : stringifyJson(value);
}

/** A block for each index. */
function explainLines({ outputs, ...main }: Explanation): string[] {
  const rowsOf = (target: object) =>
    Object.entries(target).map(([key, value]) => [key, explainCell(key, value)]);
  return table([...rowsOf(main), ...outputs.flatMap((output) => [[], ...rowsOf(output)])]);
}

export function addRepairCommands(program: Command): void {
  clientCommand(
    program,
    'verify <name>',
    'compare the index with the grid; exits with 1 on a difference or a failed entry',
  )
    .option('--repair', 'start a reconcile if there is a difference', false)
    .action(async (name: string, options: ClientOptions & { repair: boolean }) => {
      const report = await call<VerifyReply>(
        options,
        'POST',
        riverPath(name, `/_verify?repair=${options.repair}`),
      );
      print(options, report, () => verifyLines(name, report));
      if (DIFFERENCES.some((kind) => report[kind] > 0)) process.exitCode = 1;
    });

  clientCommand(program, 'reconcile <name>', 'bring the index in line with the grid now')
    .option('--allow-deletes', 'release held deletes', false)
    .action(async (name: string, options: ClientOptions & { allowDeletes: boolean }) => {
      const reply = await call<ReconcileReply>(
        options,
        'POST',
        riverPath(name, `/_reconcile?allow_deletes=${options.allowDeletes}`),
      );
      const released = options.allowDeletes
        ? `, ${counted(reply.releasedDeletes, 'held delete')} released`
        : '';
      print(
        options,
        reply,
        () => `${name}: reconciling${released}; "grid-river status ${name} --wait" follows it`,
      );
    });

  clientCommand(
    program,
    'explain <name> <id>',
    "show one id's entry, its document, and what the index holds",
  ).action(async (name: string, id: string, options: ClientOptions) => {
    const reply = await call<Explanation>(options, 'GET', riverPath(name, `/${explainPath(id)}`));
    print(options, reply, () => explainLines(reply));
  });

  clientCommand(program, 'failures <name>', 'list the entries that cannot be indexed, newest first')
    .option('--from <count>', 'how many to skip', '0')
    .option('--size <count>', 'how many to list', '20')
    .option('--rebuild', 'those of the running reindex', false)
    .action(
      async (name: string, options: ClientOptions & { from: string; size: string; rebuild: boolean }) => {
        const query = new URLSearchParams({
          from: options.from,
          size: options.size,
          rebuild: String(options.rebuild),
        });
        const reply = await call<{ total: number; failures: Failure[] }>(
          options,
          'GET',
          riverPath(name, `/_failures?${query}`),
        );
        print(options, reply, () => [
          `${name}: ${count(reply.total)} failures`,
          ...reply.failures.map(({ id, reason }) => `  ${id}: ${reason}`),
        ]);
      },
    );

  clientCommand(program, 'retry <name>', 'read the failed entries again').action(
    async (name: string, options: ClientOptions) => {
      const reply = await call<{ retried: number }>(options, 'POST', riverPath(name, '/_failures/_retry'));
      print(options, reply, () => `${name}: trying ${counted(reply.retried, 'entry', 'entries')} again`);
    },
  );
}
