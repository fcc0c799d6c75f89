import { readFileSync } from 'node:fs';

const PAGE = readFileSync(new URL('../../docs/security.md', import.meta.url), 'utf8');

/** The code blocks under one heading of docs/security.md. */
function blocksUnder(heading) {
  const section = PAGE.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const blocks = [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, block]) => block);
  if (blocks.length === 0) throw new Error(`docs/security.md has no code under "${heading}"`);
  return blocks;
}

/** The words of a documented `ACL SETUSER`, with the password filled in. `user` puts another name in. */
export function documentedAcl(heading, password, { block = 0, user } = {}) {
  const words = blocksUnder(heading)[block].replace('PASSWORD', password).trim().split(/\s+/);
  return user ? words.with(2, user) : words;
}

export const documentedRole = () => JSON.parse(blocksUnder('Elasticsearch')[0]);
export const documentedLineageRole = () => ({ indices: [JSON.parse(blocksUnder('Lookups and routing')[1])] });
