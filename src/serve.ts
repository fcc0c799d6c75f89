import type { AddressInfo } from 'node:net';
import { createApi } from './api/api.ts';
import { createLog } from './log.ts';
import { addressText } from './redis/endpoint.ts';
import type { Change } from './river/sync/changes.ts';
import { type ServeOptions, settingsOf } from './settings.ts';
import { Sidecar } from './sidecar.ts';
import { pollUntil } from './support/waiting.ts';

const READYING_MS = 1000;
const SLOW_HANDSHAKE_MS = 4000;

export interface RunningSidecar {
  /** Where its REST API listens. */
  url: string;
  nodeId: string;
  /** Like `POST /_river/NAME/_changes`: resolves once the requests are stored. */
  submit(river: string, changes: Change | Change[]): Promise<{ accepted: number; superseded: number }>;
  /** Hands its rivers over to the other sidecars, and stops. */
  close(): Promise<void>;
}

/** So that the first request is not refused just because a connection is still being made. */
async function awaitConnections(sidecar: Sidecar): Promise<void> {
  const waitFor = (condition: () => boolean, ms: number) =>
    pollUntil(async () => condition(), AbortSignal.timeout(ms)).catch(() => {});
  await waitFor(() => sidecar.problems.length === 0, READYING_MS);
  await waitFor(() => !sidecar.services.store.isConnecting, SLOW_HANDSHAKE_MS);
}

/** Starts a sidecar in this process, as `grid-river serve` does. It keeps trying servers that are down. */
export async function serve(options: ServeOptions = {}): Promise<RunningSidecar> {
  const settings = settingsOf(options);
  const { host, nodeId, namespace } = settings;
  const log = createLog(options.logLevel);
  const sidecar = new Sidecar(settings, log);
  const api = await createApi(sidecar);
  const close = async () => void (await Promise.all([sidecar.close(), api.close()]));
  await awaitConnections(sidecar);
  try {
    await api.listen({ host, port: settings.port });
  } catch (error) {
    await close();
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new Error(`--port is ${settings.port}, which is in use on ${host}: choose another`);
  }
  const scheme = settings.tls ? 'https' : 'http';
  const url = `${scheme}://${addressText({ host, port: (api.server.address() as AddressInfo).port })}`;
  log.info({ nodeId, namespace }, `listening on ${url}`);
  return { url, nodeId, close, submit: (river, changes) => sidecar.submit(river, [changes].flat()) };
}
