import type { Command } from 'commander';
import { DEFAULTS, type ServeOptions } from '../settings.ts';
import { collectGarbageEarly } from './heap.ts';
import { addSecretSetting, keepSecretsOutOfUsageErrors, setting } from './options.ts';

/** Stops on the first signal, and lets a second one end the process at once. */
export function closeOnSignal(close: () => Promise<void>): void {
  for (const signal of ['SIGTERM', 'SIGINT'])
    process.once(signal, () => close().finally(() => process.exit()));
}

function addRedisOptions(command: Command): void {
  command
    .optionsGroup('Redis:')
    .addOption(setting('--redis <url>', 'the state store and the default grid').default(DEFAULTS.redis))
    .addOption(setting('--redis-username <name>', 'an ACL user, if it is not in the URL'));
  addSecretSetting(command, 'redis-password', 'if it is not in the URL');
  addSecretSetting(command, 'redis-sentinel-password', "the sentinels' own password")
    .addOption(setting('--redis-ca <file>', "the CA of Redis's certificate, as PEM"))
    .addOption(setting('--redis-cert <file>', 'a client certificate, as PEM'))
    .addOption(setting('--redis-key <file>', 'its private key'))
    .addOption(
      setting('--redis-servername <name>', "the name in Redis's certificate, if not the URL's host"),
    );
}

function addSearchOptions(command: Command): void {
  command
    .optionsGroup('Elasticsearch or OpenSearch:')
    .addOption(
      setting('--elasticsearch <url>', 'one node, or several with commas').default(DEFAULTS.elasticsearch),
    )
    .addOption(setting('--elasticsearch-cloud-id <id>', 'an Elastic Cloud deployment, instead of a URL'))
    .addOption(setting('--elasticsearch-username <name>', 'if it is not in the URL'));
  addSecretSetting(command, 'elasticsearch-password', 'if it is not in the URL');
  addSecretSetting(command, 'elasticsearch-api-key', 'encoded, or ID:KEY')
    .addOption(setting('--elasticsearch-aws-region <region>', 'sign requests for Amazon OpenSearch Service'))
    .addOption(setting('--elasticsearch-ca <file>', "the CA of the server's certificate, as PEM"));
}

function addApiOptions(command: Command): void {
  command
    .optionsGroup('REST API:')
    .addOption(setting('--port <port>', 'to listen on').default(DEFAULTS.port).argParser(Number))
    .addOption(
      setting('--host <host>', 'to listen on; beyond loopback it needs --token').default(DEFAULTS.host),
    );
  addSecretSetting(command, 'token', 'the bearer token that requests must carry')
    .addOption(setting('--tls-cert <file>', 'speak HTTPS with this certificate, as PEM'))
    .addOption(setting('--tls-key <file>', 'its private key'))
    .addOption(
      setting('--rate-limit <n>', 'the most requests a second from one address; 0 for no limit')
        .default(DEFAULTS.rateLimit)
        .argParser(Number),
    );
}

/** Adds a flag for each of the `ServeOptions`. */
export function withServeOptions(command: Command): Command {
  keepSecretsOutOfUsageErrors(command);
  for (const add of [addRedisOptions, addSearchOptions, addApiOptions]) add(command);
  return command
    .optionsGroup('Options:')
    .addOption(
      setting('--namespace <name>', 'sidecars that share it form one group').default(DEFAULTS.namespace),
    )
    .addOption(setting('--node-id <id>', 'its name in status (default: HOSTNAME-PORT)'))
    .addOption(setting('--modules <dir>', 'where pipeline and job modules are loaded from'))
    .addOption(setting('--models <dir>', 'where local embedding models are read from and downloaded into'))
    .addOption(setting('--secrets <dir>', 'where {"file": NAME} secrets are read from'))
    .addOption(
      setting('--log-level <level>', 'how much to log')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    );
}

export function addServeCommand(program: Command): void {
  withServeOptions(program.command('serve').description('run a sidecar'))
    .addOption(setting('--no-worker', 'leave the work on jobs to others'))
    .action(async (options: ServeOptions) => {
      collectGarbageEarly();
      // Loaded here, so that the other commands start without the server's code.
      const { serve } = await import('../serve.ts');
      closeOnSignal((await serve(options)).close);
    });
}
