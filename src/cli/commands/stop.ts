import { UserError } from '../../base/errors.ts';
import { askBridges } from '../../daemon/control.ts';
import { print, printJson } from '../terminal.ts';

export async function stop(name: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const bridges = await askBridges('stop', name);
  if (name !== undefined && bridges.length === 0) {
    throw new UserError(`No bridge named "${name}" is running.`, '`thunderbolt status` lists them.');
  }
  const stuck = bridges.find(({ status }) => !status);
  if (stuck) {
    throw new UserError(
      `The bridge "${stuck.name}" does not answer.`,
      'If it is suspended, resume it; else end its process.',
    );
  }
  if (json) printJson({ stopped: bridges.map((bridge) => bridge.name) });
  else print(bridges.map((bridge) => `Stopped "${bridge.name}".`).join('\n') || 'No bridge is running.');
}
