// A thread of the step's process, which still runs while the user's code is stuck in a loop.
import { parentPort, workerData } from 'node:worker_threads';

const { memoryMb, sidecarPid } = workerData as { memoryMb: number; sidecarPid: number };

setInterval(() => {
  const isOrphan = process.ppid !== sidecarPid;
  // V8's own limit does not count Buffers.
  if (isOrphan || process.memoryUsage.rss() > memoryMb * 2 ** 20) process.kill(process.pid, 'SIGKILL');
}, 50);
parentPort?.postMessage('started');
