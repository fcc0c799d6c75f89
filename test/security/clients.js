import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startProcess, temporaryDirectory } from '../servers/process.js';
import { MAIN } from '../servers/sidecar.js';

/** Part of every secret in these tests, so one search finds any leak. */
export const CANARY = 'c4n4ry';

/** Not `fetch`, which takes neither a CA nor a `Host`. */
export const httpClient =
  (url, defaults = {}) =>
  async (method, path, body, headers = {}) => {
    const send = url.startsWith('https:') ? httpsRequest : httpRequest;
    const bytes = typeof body === 'object' ? JSON.stringify(body) : body;
    const allHeaders = { 'content-type': 'application/json', ...defaults.headers, ...headers };
    const [reply] = await once(
      send(url + path, { ...defaults, method, headers: allHeaders, agent: false }).end(bytes),
      'response',
    );
    const content = await text(reply);
    const isJson = reply.headers['content-type']?.includes('json');
    return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(content) : content };
  };

export function fileWith(content, name = 'secret') {
  const path = join(temporaryDirectory('secret'), name);
  writeFileSync(path, content);
  return path;
}

/** `{redisCa: 'x'}` gives `--redis-ca=x`. */
const flagsOf = (options) =>
  Object.entries(options).map(([name, value]) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}=${value}`);

/** Runs the command to its end, and gives both of its streams as `output`. */
export const runCli = (args, env) =>
  new Promise((resolve) => {
    const options = { env: { ...process.env, ...env }, timeout: 60_000 };
    execFile(process.execPath, [MAIN, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    );
  });

/** A sidecar process that may speak HTTPS and name its servers in any way. `transcript()` is all it has said. */
export async function launchSidecar(options, { env, client } = {}) {
  const urlIn = (output) => /listening on (https?:[^"]+)"/.exec(output)?.[1];
  const server = await startProcess({
    command: process.execPath,
    args: [MAIN, 'serve', ...flagsOf({ port: 0, logLevel: 'debug', ...options })],
    env,
    ready: urlIn,
  });
  const url = urlIn(server.output());
  const replies = [];
  async function request(...call) {
    const reply = await httpClient(url, client)(...call);
    replies.push(JSON.stringify(reply));
    return reply;
  }
  const doctor = () => runCli(['doctor', ...flagsOf(options)], env);
  return { ...server, url, request, doctor, transcript: () => [server.output(), ...replies].join('\n') };
}

export async function sidecarForThisTest(...args) {
  const sidecar = await launchSidecar(...args);
  onTestFinished(sidecar.stop);
  return sidecar;
}
