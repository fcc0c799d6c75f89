import { prettyJson } from '../document/pretty-json.ts';

/** Keys and values are users' text, and must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The reply as JSON under `--json`, otherwise the lines made for people. */
export function print(options: { json?: boolean }, reply: unknown, lines: () => string | string[]): void {
  console.log(options.json ? prettyJson(reply) : printable([lines()].flat().join('\n')));
}

export function table(rows: unknown[][]): string[] {
  const cells = rows.map((row) => row.map(String));
  const widths = (cells[0] ?? []).map((_, column) =>
    Math.max(...cells.map((row) => row[column]?.length ?? 0)),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export const count = (number: number) => number.toLocaleString('en-US');

export const counted = (number: number, one: string, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

/** In this machine's time zone. Swedish is the locale that writes 2026-03-01 03:00:00. */
export const localTime = (epochMs: number) => new Date(epochMs).toLocaleString('sv-SE');

export const timeZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';
