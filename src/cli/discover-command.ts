import type { Command } from 'commander';
import { stringifyJson } from '../document/json.ts';
import type { DiscoveredFamily, Discovery } from '../replies/discovery.ts';
import { type ClientOptions, call, clientCommand } from './client.ts';
import { count, print, table } from './output.ts';
import { readRiverFile } from './river-file.ts';

function familyLines(family: DiscoveredFamily, isExact: boolean): string[] {
  const { keys, type, format, compression, fields, guesses, river, reason } = family;
  const size = `${isExact ? '' : 'about '}${count(family.count)} ${family.count === 1 ? 'entry' : 'entries'}`;
  const rows = fields.map(({ path, type, isList, examples }) => [
    path,
    isList ? `list of ${type}` : type,
    examples.map(stringifyJson).join(', '),
  ]);
  const details = [
    ...table(rows),
    ...guesses.map((guess) => `guess: ${guess}`),
    river ? `river: ${stringifyJson(river)}` : `not proposed: ${reason}`,
  ];
  return [
    `${keys}  ${[size, type, format, compression].filter(Boolean).join(', ')}`,
    ...details.map((line) => `  ${line}`),
    '',
  ];
}

function discoveryLines({ families, scanned, complete, unlisted, warnings }: Discovery): string[] {
  const first = families.find(({ river }) => river);
  return [
    ...families.flatMap((family) => familyLines(family, complete)),
    `${complete ? 'All' : 'The first'} ${count(scanned)} keys were looked at.`,
    ...(unlisted > 0
      ? [`${count(unlisted)} smaller families are not listed. Narrow the search with "keys".`]
      : []),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...(first
      ? [`To register one: grid-river discover --river ${first.name} | grid-river put ${first.name}`]
      : []),
  ];
}

export function addDiscoverCommand(program: Command): void {
  clientCommand(
    program,
    'discover [file]',
    "propose rivers for the sidecar's Redis, or for the source that a JSON or YAML file names",
  )
    .option('--river <name>', 'print only the river document of the family with this name or glob')
    .action(async (file: string | undefined, options: ClientOptions & { river?: string }) => {
      const reply = await call<Discovery>(options, 'POST', '/_discover', file && (await readRiverFile(file)));
      if (options.river === undefined) return print(options, reply, () => discoveryLines(reply));
      const family = reply.families.find(
        ({ keys, name }) => keys === options.river || name === options.river,
      );
      const proposed = reply.families.filter(({ river }) => river).map(({ name }) => name);
      if (!family)
        throw new Error(
          `No family is named ${JSON.stringify(options.river)}. Those with a river are: ${proposed.join(', ') || 'none'}`,
        );
      if (!family.river) throw new Error(`${family.keys} has no river: ${family.reason}`);
      print({ json: true }, family.river, () => '');
    });
}
