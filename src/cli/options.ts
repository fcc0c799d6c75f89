import { type Command, Option } from 'commander';

// Compose files and charts give an empty value for what is not set. Kubernetes sets GRID_RIVER_PORT to
// tcp://ADDRESS in every pod that sees a Service called grid-river.
for (const [name, value = ''] of Object.entries(process.env)) {
  const isServiceLink = name === 'GRID_RIVER_PORT' && value.startsWith('tcp://');
  // Commander takes a switch as on whenever its variable exists.
  const isSwitchedOff = name === 'GRID_RIVER_NO_WORKER' && /^(false|0)$/i.test(value);
  if (name.startsWith('GRID_RIVER_') && (value === '' || isServiceLink || isSwitchedOff))
    delete process.env[name];
}

/** A flag that also reads `GRID_RIVER_<FLAG>`. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`GRID_RIVER_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** Adds `--NAME` and `--NAME-file`. */
export function addSecretSetting(command: Command, name: string, description: string): Command {
  return command
    .addOption(setting(`--${name} <secret>`, description))
    .addOption(setting(`--${name}-file <file>`, 'the same, from a file'));
}

/** Commander quotes a word that it does not know, such as `--tokn=SECRET` or a URL without its flag. */
export function keepSecretsOutOfUsageErrors(command: Command): void {
  const hide = (message: string) =>
    message.replace(/(unknown option '(?:--[\w-]*[=: ]|-\w)).+'/s, "$1***'").replace(/'[^' ]*:.*@/s, "'***@");
  for (const each of [command, command.parent])
    each?.configureOutput({ outputError: (message, write) => write(hide(message)) });
}
