import type { SearchClient, SearchRequest } from '../search-index/search-client.ts';
import { SearchError } from '../search-index/search-error.ts';
import { blockFix } from '../search-index/search-fixes.ts';
import { timings } from '../support/timings.ts';
import { fail, ok, skip, type Verdict, warn } from './finding.ts';

/** The index privileges that docs/security.md lists. */
export const REGISTRY_NEEDS = ['create_index', 'read', 'index'];
export const TARGET_NEEDS = ['manage', 'read', 'write'];

/** Undefined if the server answers with a refusal: a sidecar does not need what is asked this way. */
async function askIfAllowed<T>(search: SearchClient, request: SearchRequest): Promise<T | undefined> {
  try {
    return await search.json<T>({ ...request, timeoutMs: timings.searchMetadataTimeoutMs });
  } catch (error) {
    if (error instanceof SearchError && error.status !== undefined) return undefined;
    throw error;
  }
}

export async function checkNodes({ pool }: SearchClient): Promise<Verdict> {
  await pool.probeNodes();
  const warnings = pool.listWarnings();
  if (warnings.length === 0) return ok(`none of the ${pool.nodes.length} nodes is excluded`);
  return warn(warnings.join('; '), 'Start that node, or remove its URL from --elasticsearch.');
}

export async function checkHealth(search: SearchClient): Promise<Verdict> {
  const health = await askIfAllowed<{ status: string; cluster_name: string }>(search, {
    method: 'GET',
    path: ['_cluster', 'health'],
  });
  if (!health) return skip('the server does not tell it to this user, and need not');
  const detail = `the cluster "${health.cluster_name}" is ${health.status}`;
  return health.status === 'red' ? warn(detail, 'GET /_cluster/allocation/explain says why.') : ok(detail);
}

export async function checkPrivileges(
  search: SearchClient,
  names: string[],
  needs: string[],
): Promise<Verdict> {
  type Reply = { username: string; index: Record<string, Record<string, boolean>> };
  const reply = await askIfAllowed<Reply>(search, {
    method: 'POST',
    path: ['_security', 'user', '_has_privileges'],
    body: { index: [{ names, privileges: needs }] },
  });
  if (!reply) return skip('the server does not tell, as without security or on OpenSearch');
  const lacking = Object.entries(reply.index).flatMap(([name, granted]) => {
    const missing = needs.filter((privilege) => !granted[privilege]);
    return missing.length > 0 ? `${missing.join(', ')} on ${name}` : [];
  });
  if (lacking.length === 0) return ok(`"${reply.username}" has them on ${names.join(', ')}`);
  return fail(
    `"${reply.username}" lacks ${lacking.sort().join('; ')}`,
    "Add them to the user's role, as docs/security.md shows.",
  );
}

/** Undefined if nothing keeps the index from taking writes. */
export async function findBlock(search: SearchClient, index: string): Promise<Verdict | undefined> {
  const reply = await askIfAllowed<Record<string, { settings: Record<string, string> }>>(search, {
    method: 'GET',
    path: [index, '_settings', 'index.blocks.*'],
    query: { flat_settings: true },
  });
  const [block] = Object.entries(reply?.[index]?.settings ?? {}).find(([, value]) => value === 'true') ?? [];
  if (!block) return undefined;
  return fail(`${block} is set on "${index}"`, blockFix(index, block.slice('index.blocks.'.length)));
}
