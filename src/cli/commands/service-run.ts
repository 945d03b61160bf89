import { UserError } from '../../base/errors.ts';
import { keepServiceLogSmall, readServiceSettings } from '../../daemon/service/settings.ts';
import type { LogLevel } from '../log.ts';
import { runBridge } from '../run-bridge.ts';

export function serviceRun(name: string): Promise<void> {
  keepServiceLogSmall(name);
  const { variables, bridge, output } = readServiceSettings(name);
  if (!bridge || !output) {
    throw new UserError(`No bridge is stored for the service "${name}".`, 'Run `thunderbolt service install --force`.');
  }
  Object.assign(process.env, variables);
  return runBridge(bridge, { ...output, logLevel: output.logLevel as LogLevel, isService: true });
}
