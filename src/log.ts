import { type Logger, pino } from 'pino';
import pretty from 'pino-pretty';

/** JSON lines, or lines for people when a terminal is watching. */
export function createLog(level = 'info'): Logger {
  const options = {
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return process.stdout.isTTY ? pino(options, pretty({ singleLine: true, sync: true })) : pino(options);
}
