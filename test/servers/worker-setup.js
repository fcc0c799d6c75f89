// Runs before each test file, and names the search server of the file's project in the environment.
import { inject } from 'vitest';

const searchUrls = inject('searchUrls');
const serverName = inject('needs').find((need) => need in searchUrls);
// A file in a project that declares no search server must fail without one, whatever else the run has started.
if (serverName) process.env.GRID_RIVER_TEST_ELASTICSEARCH = searchUrls[serverName];
else delete process.env.GRID_RIVER_TEST_ELASTICSEARCH;
