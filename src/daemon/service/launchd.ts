import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../base/errors.ts';
import { control, type Service, type ServiceManager } from './manager.ts';

const LABEL = 'net.thunderbird.thunderbolt.';

const domain = (): string => `gui/${userInfo().uid}`;
const stop = (name: string): Promise<void> => control('launchctl', 'bootout', `${domain()}/${LABEL}${name}`);

function text(value: string): string {
  if (/[^\t\n\r -\ufffd]/.test(value)) {
    throw new UserError(
      'An argument has a control character, which a property list cannot hold.',
      'Put the command in a script.',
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
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`;
}

export const launchd: ServiceManager = {
  folder: () => join(homedir(), 'Library', 'LaunchAgents'),
  affixes: [LABEL, '.plist'],
  render,
  async start(name, file) {
    // There is something to stop only when a service is replaced.
    await stop(name).catch(() => {});
    await control('launchctl', 'bootstrap', domain(), file);
  },
  stop,
};
