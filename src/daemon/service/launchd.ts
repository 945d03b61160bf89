import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { delay } from '../../base/wait.ts';
import { runManager, type Service, type ServiceManager } from './manager.ts';
import { serviceLogPath } from './settings.ts';

const LABEL = 'net.thunderbird.thunderbolt.';

const domain = (): string => `gui/${userInfo().uid}`;
const target = (name: string): string => `${domain()}/${LABEL}${name}`;

function text(value: string): string {
  if (/[^\t\n\r -\ufffd]/.test(value)) {
    throw new UserError(
      'A path or variable has a control character, which a property list cannot hold.',
      'Rename or unset it.',
    );
  }
  return value.replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function render({ name, command, directory, environment }: Service): string {
  const args = command.map((word) => `    <string>${text(word)}</string>`);
  const variables = Object.entries(environment).map(
    ([key, value]) => `    <key>${text(key)}</key><string>${text(value)}</string>`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${LABEL}${name}</string>
  <key>ProgramArguments</key>
  <array>
${args.join('\n')}
  </array>
  <key>WorkingDirectory</key><string>${text(directory)}</string>
  <key>EnvironmentVariables</key>
  <dict>
${variables.join('\n')}
  </dict>
  <key>StandardOutPath</key><string>${text(serviceLogPath(name))}</string>
  <key>StandardErrorPath</key><string>${text(serviceLogPath(name))}</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`;
}

function isLoaded(name: string): Promise<boolean> {
  return runManager('launchctl', 'print', target(name)).then(
    () => true,
    () => false,
  );
}

/** `bootout` returns before the service is gone, and until then launchd refuses to load another of its name. */
async function stop(name: string): Promise<void> {
  if (!(await isLoaded(name))) return;
  // It reports a service that takes its time to stop as a failure, so the wait below decides.
  await runManager('launchctl', 'bootout', target(name)).catch(() => {});
  const deadline = performance.now() + limits.control.serviceStop;
  while (await isLoaded(name)) {
    if (performance.now() > deadline) {
      throw new UserError(`launchd has not stopped "${name}".`, `See \`launchctl print ${target(name)}\`.`);
    }
    await delay(limits.control.serviceStopPoll);
  }
}

async function start(name: string, file: string): Promise<void> {
  await stop(name);
  await runManager('launchctl', 'bootstrap', domain(), file);
}

export const launchd: ServiceManager = {
  folder: () => join(homedir(), 'Library', 'LaunchAgents'),
  affixes: [LABEL, '.plist'],
  render,
  start,
  restart: start,
  stop,
};
