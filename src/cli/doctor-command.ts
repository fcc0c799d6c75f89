import type { Command } from 'commander';
import type { Finding } from '../doctor/finding.ts';
import { type ServeOptions, settingsOf } from '../settings.ts';
import { findRiverFiles, readRiverDocument } from './find-river-files.ts';
import { print } from './output.ts';
import { withServeOptions } from './serve-command.ts';

function findingLines(findings: Finding[]): string[] {
  const lines = findings.flatMap(({ subject, check, result, detail, fix }, at) => [
    ...(subject === findings[at - 1]?.subject ? [] : [subject]),
    `  ${(result === 'warn' || result === 'fail' ? result.toUpperCase() : result).padEnd(6)}${check.padEnd(13)}${detail}`,
    ...(fix ? [`${'fix: '.padStart(21)}${fix}`] : []),
  ]);
  const total = (wanted: Finding['result']) => findings.filter(({ result }) => result === wanted).length;
  return [
    ...lines,
    '',
    `${total('ok')} passed, ${total('fail')} failed, ${total('warn')} with a warning, ${total('skip')} skipped`,
  ];
}

export function addDoctorCommand(program: Command): void {
  withServeOptions(
    program
      .command('doctor [files...]')
      .description('check the servers, and river files or the registered rivers; needs no sidecar'),
  )
    .option('--strict', 'count a warning as a failure')
    .option('--json', 'print the findings as JSON')
    .action(async (paths: string[], options: ServeOptions & { json?: boolean; strict?: boolean }) => {
      const settings = settingsOf(options);
      const rivers = findRiverFiles(paths).map(({ name, path }) => ({
        name,
        read: () => readRiverDocument(path),
      }));
      const { diagnose } = await import('../doctor/doctor.ts');
      const diagnosis = await diagnose(settings, paths.length > 0 ? rivers : undefined);
      print(options, diagnosis, () => findingLines(diagnosis.findings));
      const warns = diagnosis.findings.some(({ result }) => result === 'warn');
      if (!diagnosis.passed || (options.strict && warns)) process.exitCode = 1;
    });
}
