import type { Command } from 'commander';
import type { RiverEvent } from '../replies/rivers.ts';
import { type ClientOptions, call, clientCommand, riverPath } from './client.ts';
import { count, localTime, print, printable, table, timeZone } from './output.ts';

/** A line break in a message must not pass for another event. */
const oneLine = (text: string) => printable(text).replaceAll('\n', '\\n');

function rowOf(event: RiverEvent): string[] {
  const { timestamp, node, kind, message, index, cause, firstTimestamp = timestamp } = event;
  const details = [
    index && `index ${index}`,
    cause && `cause ${cause}`,
    event.count && `${count(event.count)} times since ${localTime(firstTimestamp)}`,
  ].filter(Boolean);
  const text = details.length > 0 ? `${message} (${details.join(', ')})` : message;
  return [localTime(timestamp), node, kind, text].map(oneLine);
}

/** Oldest first, as in a log, so that the latest event ends up next to the prompt. */
function historyLines(name: string, events: RiverEvent[]): string[] {
  if (events.length === 0) return [`${name}: no events`];
  return table([[`TIME (${timeZone()})`, 'SIDECAR', 'KIND', 'EVENT'], ...events.toReversed().map(rowOf)]);
}

export function addHistoryCommand(program: Command): void {
  clientCommand(
    program,
    'history <name>',
    "show a river's latest takeovers, gaps, reconciles, holds, problems and changes, oldest first",
  )
    .option('--size <count>', 'how many of the latest events (default: all that are kept)')
    .action(async (name: string, options: ClientOptions & { size?: string }) => {
      const query = options.size === undefined ? '' : `?size=${encodeURIComponent(options.size)}`;
      const reply = await call<{ events: RiverEvent[] }>(
        options,
        'GET',
        riverPath(name, `/_history${query}`),
      );
      print(options, reply, () => historyLines(name, reply.events));
    });
}
