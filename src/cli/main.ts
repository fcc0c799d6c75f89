#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../support/problem.ts';
import { DESCRIPTION, VERSION } from '../support/version.ts';
import { addApplyCommand } from './apply-command.ts';
import { addDiscoverCommand } from './discover-command.ts';
import { addDoctorCommand } from './doctor-command.ts';
import { addHistoryCommand } from './history-command.ts';
import { addJobCommands } from './job-commands.ts';
import { printable } from './output.ts';
import { addRebuildCommands } from './rebuild-commands.ts';
import { addRepairCommands } from './repair-commands.ts';
import { addRiverCommands } from './river-commands.ts';
import { addServeCommand } from './serve-command.ts';
import { addWorkerCommand } from './worker-command.ts';

/** 1 is left for "it ran, and found a difference". */
const ERROR = 2;

const program = new Command('grid-river')
  .description(DESCRIPTION)
  .version(VERSION)
  .showHelpAfterError('Add --help for the usage.')
  .exitOverride(({ exitCode }) => process.exit(exitCode && ERROR));
for (const add of [
  addServeCommand,
  addDoctorCommand,
  addDiscoverCommand,
  addApplyCommand,
  addRiverCommands,
  addHistoryCommand,
  addRepairCommands,
  addRebuildCommands,
  addJobCommands,
  addWorkerCommand,
])
  add(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`grid-river: ${printable(messageOf(error))}`);
  process.exitCode = ERROR;
}
