import { setTimeout as sleep } from 'node:timers/promises';

/** As long as a call to another service might take. */
export default (document) => sleep(20, document);
