import { UserError } from '../../base/errors.ts';
import { runningBridges, stopBridge } from '../../daemon/control.ts';
import { print, printJson } from '../terminal.ts';

export async function stop(name: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const bridges = (await runningBridges()).filter((bridge) => name === undefined || bridge.name === name);
  if (name !== undefined && bridges.length === 0) {
    throw new UserError(`No bridge named "${name}" is running.`, '`thunderbolt status` lists them.');
  }
  const outcomes = await Promise.all(bridges.map(stopBridge));
  const stuck = bridges.find((_, index) => !outcomes[index]);
  if (stuck) throw new UserError(`The bridge "${stuck.name}" did not stop.`, `End process ${stuck.pid} yourself.`);
  if (json) printJson({ stopped: bridges.map((bridge) => bridge.name) });
  else print(bridges.map((bridge) => `Stopped "${bridge.name}".`).join('\n') || 'No bridge is running.');
}
