import { delimiter } from 'node:path';
import { SERVER_JVM_FLAGS } from './java.js';
import { freePort, startRestartable } from './process.js';
import { requireProgram } from './programs.js';

/**
 * Starts a main class that takes commands over HTTP, on the port in its last argument: one a line, with
 * tabs between its words. `tell(...words)` gives the answer; `tellAll(commands)` that of the last one.
 */
export async function startCommandedJava(classpath, main, args) {
  const port = await freePort();
  const server = await startRestartable({
    command: requireProgram('java'),
    args: [
      ...SERVER_JVM_FLAGS,
      '-Djava.net.preferIPv4Stack=true',
      '-Dsun.net.httpserver.nodelay=true',
      ...['-cp', classpath.join(delimiter), main, ...args.map(String), `${port}`],
    ],
    ready: (output) => output.includes('members ready'),
  });

  async function tellAll(commands) {
    const body = commands.map((words) => words.join('\t')).join('\n');
    const reply = await fetch(`http://127.0.0.1:${port}/`, {
      method: 'POST',
      body,
      headers: { connection: 'close' },
    });
    const answer = await reply.text();
    if (!reply.ok) throw new Error(`${main} failed at ${body.slice(0, 200)}: ${answer}`);
    return answer;
  }
  return Object.assign(server, { tellAll, tell: (...words) => tellAll([words]) });
}
