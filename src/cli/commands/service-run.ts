import { errorCode, UserError } from '../../base/errors.ts';
import { keepServiceLogSmall, readServiceSettings } from '../../daemon/service/settings.ts';
import type { LogLevel } from '../log.ts';
import { runBridge } from '../run-bridge.ts';

/** The directory is an agent's workspace and a sandbox's grant, so a run by hand must not put another in its place. */
function enterDirectory(directory: string): void {
  try {
    process.chdir(directory);
  } catch (error) {
    throw new UserError(
      `Cannot enter the service's directory, ${directory} (${errorCode(error)}).`,
      'If it has moved, run `thunderbolt service install --force` there.',
      { cause: error },
    );
  }
}

export function serviceRun(name: string): Promise<void> {
  keepServiceLogSmall(name);
  const { variables, directory, bridge, output } = readServiceSettings(name);
  if (!directory || !bridge || !output) {
    throw new UserError(`No bridge is stored for the service "${name}".`, 'Run `thunderbolt service install --force`.');
  }
  enterDirectory(directory);
  Object.assign(process.env, variables);
  return runBridge(bridge, { ...output, logLevel: output.logLevel as LogLevel, isService: true });
}
