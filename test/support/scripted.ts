import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { App } from './app.ts';
import { allow, type BridgeSetup, startBridge } from './bridge.ts';
import { fixture, scratchFolder } from './machine.ts';
import { Device } from './peers.ts';

/** The scripted agent's command, and what its processes have done. */
export function scriptedAgent(...flags: string[]) {
  const folder = scratchFolder();
  const file = join(folder, 'journal');
  const journal = () =>
    (existsSync(file) ? (readFileSync(file, 'utf8').match(/.+\n/g) ?? []) : []).map((line) => JSON.parse(line));
  const received = () => journal().flatMap(({ pid, line }) => (line ? { pid, ...JSON.parse(line) } : []));
  const prompts = () => received().filter(({ method }) => method === 'session/prompt');
  return {
    command: fixture('scripted-agent.mjs', folder, ...flags),
    journal,
    received,
    prompts,
    /** The text of each prompt that was run. */
    ran: () => prompts().map(({ params }) => params.prompt.map(({ text }) => text).join('\n\n')),
    waits: (name: string) => expect.poll(() => journal().some(({ waiting }) => waiting === name)).toBe(true),
    finishes: (count = 1) => expect.poll(() => journal().filter(({ finished }) => finished).length).toBe(count),
    /** Holds back each `session/<method>` until the returned function is called. */
    hold(method: string) {
      writeFileSync(join(folder, `hold-${method}`), '');
      return () => rmSync(join(folder, `hold-${method}`));
    },
    letPass: (name: string) => writeFileSync(join(folder, name), ''),
  };
}

/** An ACP bridge with the scripted agent, and a tab of the app on an allowed device. */
export async function startScripted({ agentFlags = [], ...setup }: BridgeSetup & { agentFlags?: string[] } = {}) {
  const agent = scriptedAgent(...agentFlags);
  const start = (more = {}) => startBridge({ protocol: 'acp', command: agent.command, ...setup, ...more });
  const first = await start();
  const { machine, device } = first;
  const dialAs = (who: Device) =>
    setup.transport === 'wss' ? scripted.bridge.dial() : who.dial(scripted.bridge.address, 'acp');
  const app = new App(() => dialAs(device));
  const scripted = {
    agent,
    bridge: first,
    machine,
    device,
    app,
    chat: app.newChat(),
    anotherTab: () => new App(() => dialAs(device)),
    anotherDevice() {
      const other = new Device();
      allow(machine, other.id);
      return Object.assign(new App(() => dialAs(other)), { id: other.id });
    },
    keptTurns: async () => (await machine.json('status'))[0].keptTurns,
    keptStates: async () => (await scripted.keptTurns()).map(({ state }) => state),
    /** A conversation is stored a moment after it changes. */
    isStored: () =>
      expect
        .poll(() => readdirSync(join(machine.home, 'kept'), { recursive: true }).some((name) => name.endsWith('.json')))
        .toBe(true),
    async restart(signal: NodeJS.Signals = 'SIGTERM') {
      await scripted.bridge.process.stop(signal);
      app.lose('closed');
      scripted.bridge = await start({ machine });
    },
  };
  return scripted;
}
