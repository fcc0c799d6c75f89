import type { FlatSettings } from './index-settings.ts';
import { IndexRefused } from './index-spec.ts';

/**
 * The settings of the registry, lineage and result indices. They override those of an index template that matches
 * these indices too: their records must come back as they were sent, and change by compare-and-set on `_seq_no`.
 * `createIndex` leaves out the settings that a server does not have.
 */
export const INTERNAL_INDEX_SETTINGS = {
  'index.number_of_shards': '1',
  'index.default_pipeline': '_none',
  'index.final_pipeline': '_none',
  'index.mode': 'standard',
  'index.mapping.source.mode': 'stored',
  'index.disable_sequence_numbers': 'false',
};

/** The columnar index modes of Elasticsearch 9.5 disable sequence numbers by default. */
export function hasSequenceNumbers(settings: FlatSettings): boolean {
  const isDisabled =
    settings['index.disable_sequence_numbers'] ?? /columnar/i.test(`${settings['index.mode']}`);
  return String(isDisabled) !== 'true';
}

/** For an internal index that was created without `INTERNAL_INDEX_SETTINGS`. The setting cannot be changed. */
export const createSequenceNumberError = (index: string) =>
  new IndexRefused(
    `The index "${index}" has no sequence numbers (index.disable_sequence_numbers, or a columnar index.mode), so its records cannot be updated by compare-and-set`,
    `Run DELETE /${index} while a sidecar is running. The sidecar creates the index again, with sequence numbers, and refills it.`,
  );
