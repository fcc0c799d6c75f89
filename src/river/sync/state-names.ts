/** What a generation's keys in Redis are named after. */
export const scopeOf = (river: string, generation: string) => `${river}:${generation}`;

/** Of a target's change maps: one for each partition, and that of related keys, which only some targets have. */
export function mapTagsOf(scope: string, { index, partitions }: { index: string; partitions: number }) {
  const tagOf = (map: number | 'related') => `${scope}:${index}:${map}`;
  return {
    entries: Array.from({ length: partitions }, (_, partition) => tagOf(partition)),
    related: tagOf('related'),
  };
}
