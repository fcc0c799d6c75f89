// The river documents of a run, and their registration.
import { until } from '../support/until.js';
import { MOST_DOCUMENTS } from './checker.js';
import { JOINED_TARGET } from './join.js';
import { withEmbedStep } from './vectors.js';

/** Every entry of the workload matches this query, and none matches its misspelling. */
export const QUERY = 'n is not null';
export const MISSPELLED_QUERY = 'N is not null';
/** It matches the same keys as `KEY_PATTERN`, with a tracking prefix that overlaps that pattern's. */
export const OVERLAPPING_KEY_PATTERN = 'item*';

/** Returns a copy of `document` with `changes` in the section of its source. */
export const editSource = (document, changes) => ({
  ...document,
  [document.type]: { ...document[document.type], ...changes },
});

/** Returns the document of each river of `stage`, by name. All their indices should hold the same documents. */
export function buildRiverDocuments(stage, options) {
  const { partitions, bulkSize, joined, outputs, edits, searchNodes, source } = options;
  const settings = {
    number_of_replicas: searchNodes > 1 ? 1 : 0,
    max_result_window: MOST_DOCUMENTS,
    ...((joined || searchNodes > 1) && { number_of_shards: 3 }),
  };
  const buildTarget = (index) => {
    const target = {
      ...(joined && JOINED_TARGET),
      index: { ...(joined && JOINED_TARGET.index), ...index, settings },
    };
    return stage.model ? withEmbedStep(target, stage.model.url) : target;
  };
  const sourceSection = edits ? editSource(stage.source.document, { query: QUERY }) : stage.source.document;
  const [mainName, ...otherNames] = stage.riverNames;
  const mainDocument = {
    ...sourceSection,
    ...buildTarget({ partitions, bulkSize }),
    outputs: outputs ? [buildTarget({ index: stage.mainIndices[1], partitions: partitions + 1 })] : [],
  };
  // The ids of a joined river depend on its key pattern.
  const canChangeKeys = source === 'redis' && !joined;
  const otherDocuments = otherNames.map((name, index) => {
    const document = { ...sourceSection, ...buildTarget({ bulkSize }) };
    const hasOverlap = canChangeKeys && index % 2 === 0;
    return [name, hasOverlap ? editSource(document, { keys: OVERLAPPING_KEY_PATTERN }) : document];
  });
  return new Map([[mainName, mainDocument], ...otherDocuments]);
}

/** Registers or edits the river `name`, retrying through outages. */
export function putRiver(stage, random, name, document) {
  return until(
    async () => {
      const timeout = AbortSignal.timeout(10_000);
      const { status, body } = await stage.callRiver(name, random, 'PUT', '_meta', document, timeout);
      if (status > 201)
        throw new Error(`PUT _meta of river "${name}" returned ${status}: ${JSON.stringify(body)}`);
      return true;
    },
    { timeout: 120_000, interval: 300 },
  );
}

/** Runs `action` while the main river's source section has `changes`, and then reverts the edit. */
export async function whileEdited(stage, random, changes, action) {
  const document = stage.riverDocuments.get(stage.name);
  await putRiver(stage, random, stage.name, editSource(document, changes));
  const result = await action();
  await putRiver(stage, random, stage.name, document);
  return result;
}
