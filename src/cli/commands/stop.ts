import { UserError } from '../../base/errors.ts';
import { truncate } from '../../base/text.ts';
import { askBridges, type ControlAnswer } from '../../daemon/control.ts';
import type { KeptTurnStatus } from '../../kept/status.ts';
import { print, printJson } from '../terminal.ts';

interface StopFlags {
  turn?: string;
  json?: boolean;
}

function findTurn(bridges: readonly ControlAnswer[], id: string): { name: string; turn: KeptTurnStatus } | undefined {
  return bridges
    .flatMap(({ name, status }) => (status?.keptTurns ?? []).map((turn) => ({ name, turn })))
    .find(({ turn }) => turn.id === id);
}

async function stopTurn(name: string | undefined, id: string, json: boolean | undefined): Promise<void> {
  const found = findTurn(await askBridges('status', name), id);
  if (!found) throw new UserError(`There is no kept turn "${truncate(id, 40)}".`, '`thunderbolt status` lists them.');
  if (found.turn.state === 'finished') {
    throw new UserError(`The turn ${id} has finished already.`, 'Its result is kept until its client comes back.');
  }
  const [answer] = await askBridges(`stop-turn ${id}`, found.name);
  if (!answer?.status) throw notAnswering(found.name);
  if (json) printJson({ stoppedTurn: id });
  else print(`Stopped the turn ${id}. What it has done so far is kept for its client.`);
}

function notAnswering(name: string): UserError {
  return new UserError(`The bridge "${name}" does not answer.`, 'If it is suspended, resume it; else end its process.');
}

export async function stop(name: string | undefined, { turn, json }: StopFlags): Promise<void> {
  if (turn !== undefined) return stopTurn(name, turn.trim().toLowerCase(), json);
  const bridges = await askBridges('stop', name);
  if (name !== undefined && bridges.length === 0) {
    throw new UserError(`No bridge named "${name}" is running.`, '`thunderbolt status` lists them.');
  }
  const stuck = bridges.find(({ status }) => !status);
  if (stuck) throw notAnswering(stuck.name);
  if (json) printJson({ stopped: bridges.map((bridge) => bridge.name) });
  else print(bridges.map((bridge) => `Stopped "${bridge.name}".`).join('\n') || 'No bridge is running.');
}
