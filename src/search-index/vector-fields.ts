import { type EmbedStep, modelIdentity } from '../document/embed/settings.ts';
import { digestOf } from '../support/digest.ts';
import { VECTOR_TYPES } from './index-facts.ts';
import { leavesOf, type Mapping } from './mappings.ts';

/** Says that the mapping was not the user's choice, and which model it is for. */
const metaOf = (step: EmbedStep) => ({ grid_river: digestOf(modelIdentity(step)) });
const LACKS_DENSE_VECTOR = /No handler for type \[dense_vector\]/;

export type Vectors = Map<string, EmbedStep>;
/** Asks a step's model how many numbers its vectors have. */
export type MeasureModel = (step: EmbedStep) => Promise<number>;

/** What a server needs to search these fields. */
export interface VectorSetup {
  fields: Map<string, Mapping>;
  settings: Record<string, string>;
}

const modelOf = (field: Mapping) => (field.meta as { grid_river?: string } | undefined)?.grid_river;

export const isOwnVector = (field: Mapping) => modelOf(field) !== undefined;
export const isOfOtherModel = (field: Mapping, step: EmbedStep) =>
  isOwnVector(field) && modelOf(field) !== metaOf(step).grid_river;
export const isVector = ({ type = '' }: Mapping) => VECTOR_TYPES.includes(type);

/** Without `dims`, Elasticsearch goes by the first vector. */
export function denseVectors(vectors: Vectors = new Map()): VectorSetup {
  const mappingOf = (step: EmbedStep) => ({
    type: 'dense_vector',
    ...(step.dimensions && { dims: step.dimensions }),
    index: true,
    similarity: 'cosine',
    meta: metaOf(step),
  });
  return { fields: new Map([...vectors].map(([path, step]) => [path, mappingOf(step)])), settings: {} };
}

async function knnVectors(vectors: Vectors, measure: MeasureModel): Promise<VectorSetup> {
  const fields = new Map<string, Mapping>();
  const method = { name: 'hnsw', engine: 'lucene', space_type: 'cosinesimil' };
  for (const [path, step] of vectors)
    fields.set(path, {
      type: 'knn_vector',
      dimension: step.dimensions ?? (await measure(step)),
      method,
      meta: metaOf(step),
    });
  return { fields, settings: { 'index.knn': 'true' } };
}

/** Runs `apply` for Elasticsearch, and again for OpenSearch if the server proves to be that. Asking would take a privilege. */
export async function withVectorSetup(
  vectors: Vectors | undefined,
  measure: MeasureModel | undefined,
  apply: (setup: VectorSetup) => Promise<unknown>,
): Promise<void> {
  try {
    await apply(denseVectors(vectors));
  } catch (error) {
    if (!vectors?.size || !measure || !LACKS_DENSE_VECTOR.test((error as Error).message)) throw error;
    await apply(await knnVectors(vectors, measure));
  }
}

/** A mapping of those fields that `taken` leaves out, or undefined if there are none. */
export function mappingOfOthers(
  { fields }: VectorSetup,
  taken: (path: string) => boolean,
): Mapping | undefined {
  const others = [...fields].filter(([path]) => !taken(path));
  return others.length > 0 ? { properties: Object.fromEntries(others) } : undefined;
}

/** Returns the vector size of the field at `path`. A `dense_vector` may have none before its first document. */
export function findVectorDimensions(mapping: Mapping | undefined, path: string): number | undefined {
  const field = fieldAt(mapping, path);
  // A bit vector is sent as bytes, so its `dims` is not the length of the array.
  if (!field || field.element_type === 'bit') return undefined;
  return Number(field.dims ?? field.dimension) || undefined;
}

export const fieldAt = (mapping: Mapping | undefined, path: string) =>
  leavesOf(mapping ?? {}).find(([each]) => each === path)?.[1];
