import type { Relations } from '../../document/lookup/relations.ts';
import type { Step } from '../../document/settings.ts';
import { castFields, vectorFields } from '../../document/step-fields.ts';
import type { ReconcileSettings } from '../../reconcile/reconciler.ts';
import type { IndexSpec } from '../../search-index/index-spec.ts';
import { Refusal } from '../../support/refusal.ts';
import { checked } from '../../support/validation.ts';
import { type CommonSections, indexName, riverSchemas, type SourceSection } from './schema.ts';
import { hideSecrets } from './secrets.ts';
import { compileTemplates } from './templates.ts';

const RIVER_NAME = /^[a-z\d][\w.-]{0,99}$/i;
const HOUR_MS = 3_600_000;
/** Without events, the scheduled reconcile is the only way that changes arrive. */
const SCAN_FEED_EVERY_MS = 10_000;

export interface TargetDefinition {
  /** Where it stands in the river document, for messages: `index` or `outputs[0].index`. */
  place: string;
  index: CommonSections['index'] & IndexSpec;
  pipeline: Step[];
  relations: Relations;
}

/** A river document, checked and with its defaults filled in. */
export interface Definition {
  type: string;
  source: SourceSection;
  /** The globs of its keys. A source that has none counts as `*`. */
  keys: string[];
  /** The globs that only earlier revisions of the generation had. Their documents are orphans. */
  removedKeys: string[];
  targets: TargetDefinition[];
  reconcile: ReconcileSettings;
  warnings: string[];
}

export const targetNamed = ({ targets }: Definition, name: string) =>
  targets.find(({ index }) => index.index === name);

export const invalidRiver = (reason: string) => new Refusal(400, 'invalid_river', reason);

export function checkRiverName(name: string): void {
  if (RIVER_NAME.test(name)) return;
  throw invalidRiver(
    `The river's name ${JSON.stringify(name.slice(0, 120))} must have 1 to 100 letters, digits, dots, dashes or underscores, and start with a letter or digit`,
  );
}

function schemaFor(document: unknown) {
  const types = [...riverSchemas.keys()].join(', ');
  if (typeof document !== 'object' || document === null || Array.isArray(document)) {
    throw invalidRiver(
      'The river document must be a JSON object, such as {"type": "redis", "redis": {"keys": "product:*"}}',
    );
  }
  const { type } = document as { type?: unknown };
  const schema = riverSchemas.get(type as string);
  if (schema) return schema;
  const found =
    typeof type === 'string'
      ? JSON.stringify(String((hideSecrets(document) as { type: unknown }).type).slice(0, 100))
      : type === undefined
        ? 'missing'
        : 'not text';
  throw invalidRiver(`type is ${found}: it must be one of ${types}`);
}

function legacyWarnings(type: string, source: SourceSection, targets: TargetDefinition[]): string[] {
  const warnings = targets
    .filter(({ index }) => index.type !== undefined)
    .map(
      ({ place }) =>
        `${place}.type is ignored, as Elasticsearch has no mapping types any more: use one index per type, or a "set" step to add a field`,
    );
  if (source.configPath !== undefined) {
    warnings.push(
      `${type}.configPath is ignored, as the river connects to a gRPC proxy: give its host and port in ${type}.address`,
    );
  }
  return warnings;
}

/** Throws a Refusal that names the key, the value and what is allowed. */
export function define(name: string, document: unknown, removedKeys: string[] = []): Definition {
  const parsed = checked(schemaFor(document), document, 'invalid_river', hideSecrets(document));
  const { index, pipeline, outputs, reconcile, type } = parsed as unknown as CommonSections & {
    type: string;
  };
  const source = (parsed as Record<string, unknown>)[type] as SourceSection;
  const mainName = index.index ?? (type === 'coherence' ? type : name);
  if (!indexName.safeParse(mainName).success) {
    throw invalidRiver(
      `index.index is missing, and the river's name "${name}" cannot stand in, as an index name must be lower case`,
    );
  }
  const keys = source.keys ?? ['*'];
  const targets = [
    { place: 'index', index: { ...index, index: mainName }, pipeline },
    ...outputs.map((output, at) => ({ place: `outputs[${at}].index`, ...output })),
  ].map((target) => {
    const { relations, ...spec } = compileTemplates(target, type, keys, removedKeys);
    const fields = { casts: castFields(target.pipeline), vectors: vectorFields(target.pipeline) };
    return { ...target, relations, index: { ...target.index, ...spec, ...fields } };
  });
  for (const target of targets) {
    const first = targets.find((other) => other.index.index === target.index.index);
    if (first !== target) {
      throw invalidRiver(
        `${target.place}.index is "${target.index.index}", like ${first?.place}.index: each output needs an index of its own`,
      );
    }
  }
  const every = reconcile.every ?? (source.feed === 'scan' ? SCAN_FEED_EVERY_MS : HOUR_MS);
  return {
    type,
    source,
    keys,
    removedKeys,
    targets,
    reconcile: { ...reconcile, every },
    warnings: legacyWarnings(type, source, targets),
  };
}
