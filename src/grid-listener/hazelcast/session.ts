import { ProblemError } from '../../support/problem.ts';
import type { Reveal } from '../../support/secrets.ts';
import { addressText, tlsOptions } from '../cluster-link.ts';
import { type Client, type ClientLibrary, connectClient, loadClientLibrary } from './client-library.ts';
import type { HazelcastSettings } from './settings.ts';

const SILENCE_MS = 5000;
const DEADLINE_MS = 7500;
const CONNECT_FIX =
  'Check that the cluster runs, and that hazelcast.address and hazelcast.tls say how to reach a member.';
const LOGIN_FIX =
  'Check hazelcast.clusterName, username and password. A cluster without security refuses any username.';

/** One life of a client. It never reconnects: whatever it missed meanwhile would go unnoticed. */
export class Session {
  alive = true;
  onDeath: (error: Error) => void = () => {};
  /** Set before `open` resolves. */
  client!: Client;
  private lastCause = 'the connection closed';
  readonly library: ClientLibrary;
  private readonly settings: HazelcastSettings;

  private constructor(library: ClientLibrary, settings: HazelcastSettings) {
    this.library = library;
    this.settings = settings;
  }

  static async open(settings: HazelcastSettings, reveal: Reveal): Promise<Session> {
    const session = new Session(await loadClientLibrary(), settings);
    const connecting = connectClient(session.library, session.config(reveal)).then((client) => {
      session.client = client;
      if (!session.alive) session.close();
    });
    await session.await(connecting);
    return session;
  }

  /** Gives the client's work a deadline, which it lacks while a member still answers its pings. */
  async await<T>(work: Promise<T>): Promise<T> {
    const timeout = Promise.withResolvers<never>();
    using _timer = setTimeout(() => {
      this.lastCause = `no answer in ${DEADLINE_MS} ms`;
      this.die();
      timeout.reject(this.outage());
    }, DEADLINE_MS);
    try {
      return await Promise.race([work, timeout.promise]);
    } catch (error) {
      throw this.alive && this.client ? error : this.outage();
    }
  }

  close(): void {
    this.alive = false;
    this.client?.shutdown().catch(() => {});
  }

  private die(): void {
    if (!this.alive) return;
    this.close();
    this.onDeath(this.outage());
  }

  private outage(): ProblemError {
    const where = `Hazelcast at ${this.settings.address.map(addressText).join(', ')}`;
    return /could not be authenticated/.test(this.lastCause)
      ? new ProblemError(`${where} refused the cluster name or the credentials`, LOGIN_FIX)
      : new ProblemError(`${where} cannot be reached: ${this.lastCause}`, CONNECT_FIX);
  }

  private config(reveal: Reveal): object {
    const { address, clusterName, username, password, smartRouting, tls } = this.settings;
    const sslOptions = tlsOptions(tls, reveal);
    const ignore = () => {};
    // The client's errors say only that it gave up; the cause goes to its log.
    const warn = (_source: string, message: string) => {
      const cause = /(?:^Error during initial connection to \S+| closed\. Reason:.*? -) (.*)/.exec(
        message,
      )?.[1];
      if (cause) this.lastCause = cause.replace(/ to connection .*/, '');
    };
    return {
      clusterName,
      clientLabels: ['grid-river'],
      network: {
        clusterMembers: address.map(addressText),
        smartRouting,
        connectionTimeout: 3000,
        ...(sslOptions && { ssl: { enabled: true, sslOptions } }),
      },
      ...((username ?? password) !== undefined && {
        security: { usernamePassword: { username: username ?? null, password: reveal(password ?? '') } },
      }),
      connectionStrategy: { reconnectMode: 'OFF', connectionRetry: { clusterConnectTimeoutMillis: 1 } },
      backupAckToClientEnabled: false,
      metrics: { enabled: false },
      // The client reports this from inside its own shutdown, which must finish starting first.
      lifecycleListeners: [(state: string) => state === 'SHUTTING_DOWN' && queueMicrotask(() => this.die())],
      customLogger: { log: ignore, error: ignore, warn, info: ignore, debug: ignore, trace: ignore },
      properties: {
        'hazelcast.client.heartbeat.interval': 1000,
        'hazelcast.client.heartbeat.timeout': SILENCE_MS,
        'hazelcast.client.invocation.retry.pause.millis': 250,
      },
    };
  }
}
