// The entry point of a thread that runs one map-reduce module.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../support/problem.ts';
import { runMapTask } from './map-task.ts';
import { runReduceTask } from './reduce-task.ts';
import type { TaskHost } from './task-host.ts';
import type { FromThread, Task, ToThread } from './thread-protocol.ts';
import { explainThrown, loadModule } from './user-module.ts';

const port = parentPort as MessagePort;
const send = (message: FromThread) => port.postMessage(message);
const awaitingAnswer: ((answer: never) => void)[] = [];

function ask<T>(call: keyof TaskHost, argument?: unknown): Promise<T> {
  send({ call, argument });
  return new Promise((resolve) => awaitingAnswer.push(resolve));
}

const host: TaskHost = {
  nextEntries: () => ask('nextEntries'),
  stage: (bytes) => ask('stage', bytes),
  read: (ranges) => ask('read', ranges),
};

async function run(task: Task): Promise<unknown> {
  const module = await loadModule(workerData);
  if (task.name === 'reduces') return module.reduce !== undefined;
  return task.name === 'map'
    ? runMapTask(module, task.settings, host)
    : runReduceTask(module, task.runs, host);
}

process.on('uncaughtException', (thrown) =>
  send({ failure: explainThrown('The module threw outside any call that the job awaits', thrown).message }),
);

port.on('message', (message: ToThread) => {
  if ('answer' in message) return awaitingAnswer.shift()?.(message.answer as never);
  run(message.task).then(
    (result) => send({ result }),
    (error) => send({ failure: messageOf(error) }),
  );
});
