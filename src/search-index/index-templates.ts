import { ANY_RUN, matchesWildcard } from '../document/wildcard.ts';
import { timings } from '../support/timings.ts';
import { type FlatSettings, flatSettings } from './index-settings.ts';
import { type Mapping, mergeMappings } from './mappings.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

export type Aliases = Record<string, Record<string, unknown>>;

/** What an index is set up with. */
export interface IndexSetup {
  settings: FlatSettings;
  mappings: Mapping;
  aliases: Aliases;
}

type Body = { settings?: object; mappings?: Mapping; aliases?: Aliases };
type Composable = { index_patterns: string[]; priority?: number; composed_of?: string[]; template?: Body };
type Legacy = Body & { index_patterns: string[]; order?: number };

/** The user may not read them, or the server has no such thing. */
const UNAVAILABLE = [401, 403, 404, 405, 410];

/** The one wildcard of index patterns and of `path_match`. */
export const matchesPattern = (pattern: string, name: string) =>
  matchesWildcard(
    pattern.split(/(\*)/).map((part) => (part === '*' ? ANY_RUN : part)),
    name,
  );

const matchesAny = (patterns: string[], name: string) =>
  patterns.some((pattern) => matchesPattern(pattern, name));

/** `{index}` in a template's alias stands for the name that the template was matched with. */
const aliasesFor = (name: string, aliases: Aliases = {}): Aliases =>
  Object.fromEntries(
    Object.entries(aliases).map(([alias, options]) => [alias.replaceAll('{index}', name), options]),
  );

function combine(bodies: Body[]): IndexSetup {
  return {
    settings: Object.assign({}, ...bodies.map((body) => flatSettings(body.settings))),
    mappings: mergeMappings(...bodies.map((body) => body.mappings)),
    aliases: Object.assign({}, ...bodies.map((body) => body.aliases)),
  };
}

/**
 * The cluster's index templates. They are resolved here, since the server's simulation leaves legacy templates
 * out, and on OpenSearch fails for a name that is an alias.
 */
export class IndexTemplates {
  /** False if the user lacks the privilege. The server then still applies those that match an index's own name. */
  readonly areReadable: boolean;
  private readonly composable: Composable[];
  private readonly components: Map<string, Body>;
  private readonly legacy: Legacy[];

  private constructor(
    areReadable: boolean,
    composable: Composable[],
    components: Map<string, Body>,
    legacy: Legacy[],
  ) {
    this.areReadable = areReadable;
    this.composable = composable;
    this.components = components;
    this.legacy = legacy;
  }

  static async read(client: SearchClient): Promise<IndexTemplates> {
    const get = <T>(path: string) =>
      client
        .json<T>({ method: 'GET', path: [path], timeoutMs: timings.searchMetadataTimeoutMs })
        .catch((error) => {
          if (error instanceof SearchError && UNAVAILABLE.includes(error.status ?? 0)) return undefined;
          throw error;
        });
    const composable = await get<{ index_templates: { index_template: Composable }[] }>('_index_template');
    if (!composable) return new IndexTemplates(false, [], new Map(), []);
    const [components, legacy] = await Promise.all([
      get<{ component_templates: { name: string; component_template: { template: Body } }[] }>(
        '_component_template',
      ),
      get<Record<string, Legacy>>('_template'),
    ]);
    return new IndexTemplates(
      components !== undefined,
      composable.index_templates.map(({ index_template }) => index_template),
      new Map(
        components?.component_templates.map(({ name, component_template }) => [
          name,
          component_template.template,
        ]),
      ),
      Object.values(legacy ?? {}),
    );
  }

  /**
   * What the templates give the index `name` behind `publicName`. One that matches both has had its turn for `name`,
   * where another may have beaten it.
   */
  setupFor(name: string, publicName: string): IndexSetup {
    const forPublicName = this.applying(publicName).filter(({ patterns }) => !matchesAny(patterns, name));
    const layers = [...this.applying(name), ...forPublicName].sort((a, b) => a.rank - b.rank);
    return combine(layers.flatMap(({ bodies }) => bodies));
  }

  /** The composable template of the highest priority, or else all legacy ones. */
  private applying(name: string) {
    const matches = ({ index_patterns }: Composable | Legacy) => matchesAny(index_patterns, name);
    const layer = (patterns: string[], rank: number, bodies: (Body | undefined)[]) => ({
      patterns,
      rank,
      bodies: bodies.map((body) => ({ ...body, aliases: aliasesFor(name, body?.aliases) })),
    });
    const [winner] = this.composable.filter(matches).sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
    if (!winner)
      return this.legacy.filter(matches).map((each) => layer(each.index_patterns, each.order ?? 0, [each]));
    const parts = (winner.composed_of ?? []).map((part) => this.components.get(part));
    return [layer(winner.index_patterns, winner.priority ?? 0, [...parts, winner.template])];
  }
}
