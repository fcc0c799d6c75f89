export { startCluster } from './redis-cluster.js';
export { startSentinel } from './redis-sentinel.js';
