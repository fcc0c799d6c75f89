// The vitest projects. It imports no dependency, since `npm test` reads it before `npm ci`.
import { globSync } from 'node:fs';

/** The test files that also run on Elasticsearch 8 and OpenSearch. */
const COMPATIBILITY_SUITE = ['search-index/{servers,user-indices}'];
const RIVER_NEEDS = ['redis', 'elasticsearch'];

/**
 * Each project has `patterns`, globs of its test files under test/ without `.test.js`, and `needs`, the names in
 * servers/needs.js of what those files use. The project with `hasRemainingFiles` runs every file that no
 * `patterns` match. `repeatedPatterns` name files of that project, to run on another server too. Projects start in
 * this order, so those with long files come first.
 */
const DEFINITIONS = [
  {
    name: 'release',
    patterns: ['packaging', 'deployment/image', 'upgrade/*', 'embedding/local-model'],
    needs: [...RIVER_NEEDS, 'releases', 'localModel'],
  },
  { name: 'dashboard', patterns: ['dashboard/browser'], needs: [...RIVER_NEEDS, 'browser'] },
  {
    name: 'java-grids',
    patterns: ['grids/coherence/*', 'grids/{hazelcast,infinispan}', 'document/cohql'],
    needs: [...RIVER_NEEDS, 'javaGrids'],
  },
  {
    name: 'secured-elasticsearch',
    patterns: ['security/least-privileges'],
    needs: ['redis', 'privateElasticsearch', 'certificates'],
  },
  { name: 'model', patterns: ['model/*'], needs: RIVER_NEEDS },
  {
    name: 'opensearch',
    patterns: ['search-index/{opensearch,segment-replication}'],
    repeatedPatterns: COMPATIBILITY_SUITE,
    needs: ['redis', 'opensearch'],
  },
  { name: 'elasticsearch-8', repeatedPatterns: COMPATIBILITY_SUITE, needs: ['redis', 'elasticsearch8'] },
  {
    name: 'elasticsearch',
    hasRemainingFiles: true,
    needs: [...RIVER_NEEDS, 'valkey', 'oldRedis', 'certificates', 'curl'],
  },
  {
    name: 'formats',
    patterns: ['formats/{java,php,python}', 'river/hash'],
    needs: [...RIVER_NEEDS, 'oldRedis', 'serializers'],
  },
  {
    name: 'operations',
    patterns: ['deployment/manifests', 'observability/{alerts,metrics,prometheus}'],
    needs: [...RIVER_NEEDS, 'prometheus', 'compose'],
  },
  {
    name: 'redis',
    patterns: [
      '{change-map,counters,writer-election}/*',
      'grids/{redis,redis-*,standby}',
      'history/store',
      'jobs/{map-reduce,requests,typescript,work-items}',
    ],
    needs: ['redis', 'valkey'],
  },
  {
    name: 'unit',
    patterns: [
      '{demo,sandbox,servers,writer}/*',
      'document/!(cohql)',
      'dashboard/assessment',
      'discovery/key-census',
      'formats/{limits,zstd}',
      'grids/{clear-detector,hazelcast-client-missing,listener-state,mark-pace}',
      'jobs/{run-merge,task-context}',
      'layers',
      'observability/schemas',
    ],
    needs: [],
  },
];

const findFiles = (patterns = []) => globSync(patterns.map((pattern) => `test/${pattern}.test.js`)).sort();
const assignedFiles = new Set(DEFINITIONS.flatMap(({ patterns }) => findFiles(patterns)));
const remainingFiles = findFiles(['**/*']).filter((file) => !assignedFiles.has(file));

/** Each project as `{name, needs, files}`. The paths of `files` are relative to the root of the clone. */
export const PROJECTS = DEFINITIONS.map(({ name, needs, patterns, repeatedPatterns, hasRemainingFiles }) => ({
  name,
  needs,
  files: hasRemainingFiles ? remainingFiles : [...findFiles(patterns), ...findFiles(repeatedPatterns)],
}));

const RELEASE_TIER = ['release', 'elasticsearch-8'];

/** The names of the projects that each test command runs. */
export const TIERS = {
  quick: ['unit', 'redis'],
  default: PROJECTS.map(({ name }) => name).filter((name) => !RELEASE_TIER.includes(name)),
  release: RELEASE_TIER,
};
