// Runs before `npm ci`, so that a machine that cannot run the demo is told at once.
import { checkServersAvailable } from './servers.js';

await checkServersAvailable().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
