import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect } from 'vitest';
import type { Chat, ChatMessage } from './app.ts';
import { allow } from './bridge.ts';
import { type Loss, LossyTab } from './lossy-tab.ts';
import { fixture, isRunning } from './machine.ts';
import { Device } from './peers.ts';
import { resourcesOf } from './resources.ts';
import { startScripted } from './scripted.ts';

// People who chat through a bridge while their connections fail at random points. A seed fixes their choices, but not
// the timing, so all that is asserted holds for any timing.

const PROJECT = '# Project: Garden\n\nThe user is working inside this project.\n\n## Project instructions\nBe brief.';
const SKILLS = '## Skills\n- poem: Writes one\n\nFull skill instructions:\n\n### poem\nRhyme.';
const CATCH_UP = '/catchup';
const MARK = /<(\w+)\.\d+\.\d+>/g;
/** A bridge that held on to its turns would grow by this much for each tool call. */
const TOOL_OUTPUT = 40_000;

export const withSeed = (run: (seed: number) => Promise<void>) =>
  fc.assert(fc.asyncProperty(fc.noShrink(fc.noBias(fc.nat())), run), { numRuns: 1 });

class Dice {
  #rolls = 0;
  constructor(private seed: string) {}
  below = (limit: number) =>
    createHash('sha256')
      .update(`${this.seed} ${this.#rolls++}`)
      .digest()
      .readUInt32BE() % limit;
  oneIn = (count: number) => this.below(count) === 0;
  pick = <T>(...choices: T[]) => choices[this.below(choices.length)];
}

const randomLoss = (dice: Dice): Loss => ({
  after: dice.below(dice.pick(8, 16, 40)),
  how: dice.pick('closed', 'silently'),
  reloads: dice.oneIn(3),
  // The longest outlasts the bridge's probe of a connection that looks open.
  lingers: dice.oneIn(12) ? 2000 : dice.below(300),
});

/** One chat, and what must become of it. */
class Story {
  turns: { script: string; marks: string[]; calls: string[] }[] = [];
  /** How its last message fared. */
  last: 'answered' | 'cut' | 'may not have arrived' = 'answered';
  isOver = false;
  /** Each attempt, for the message of a failure. */
  log = '';
  readonly choice: string;

  constructor(
    readonly name: string,
    readonly chat: Chat,
    readonly length: number,
    private dice: Dice,
  ) {
    this.choice = dice.pick('allow_once', 'reject_once');
    chat.preamble = dice.pick('', PROJECT);
    chat.answer = () => this.choice;
  }

  get typed() {
    return this.chat.messages.findLast(({ role }) => role === 'user').text;
  }

  /** Going on past a message that never arrived starts a new conversation, so such a message is always retried. */
  act() {
    const { chat, dice, last } = this;
    if (last === 'may not have arrived' || (last === 'cut' && dice.oneIn(2))) return chat.retry();
    if (this.turns.length === this.length || (last === 'cut' && dice.oneIn(4))) return chat.send(CATCH_UP);
    return chat.send(dice.pick('', '', 'Two\n\nparagraphs.\n\n') + this.#newScript());
  }

  note(reply: ChatMessage, hasArrived: boolean) {
    const strays = [...reply.text.matchAll(MARK)].filter(([, name]) => name !== this.name);
    expect(
      strays.map(([mark]) => mark),
      this.log,
    ).toEqual([]);
    // Neither a replayed history nor an answer that the user did not give.
    expect(reply.text.replaceAll(`[${this.choice}]`, ''), this.log).not.toMatch(/\[|failed|cancelled|no longer kept/);
    expect(reply.error ?? 'connection-lost', this.log).toMatch(/connection-lost|too many sessions/);
    this.last = reply.stopReason ? 'answered' : hasArrived ? 'cut' : 'may not have arrived';
    this.isOver = this.turns.length === this.length && this.last === 'answered' && /missed nothing/.test(reply.text);
    if (this.last === 'answered') this.#expectAllShown();
  }

  #expectAllShown() {
    const replies = this.chat.messages.filter(({ role }) => role === 'assistant');
    const shown = new Set(replies.flatMap(({ text }) => text.match(MARK) ?? []));
    expect([...shown], this.log).toEqual(this.turns.flatMap(({ marks }) => marks));
    const isDone = (id: string) => replies.some(({ calls }) => calls.get(id)?.status === 'completed');
    expect(
      this.turns.flatMap(({ calls }) => calls).filter((id) => !isDone(id)),
      this.log,
    ).toEqual([]);
  }

  #newScript() {
    const { dice } = this;
    const [marks, calls] = [[], []];
    const id = () => `${this.name}.${this.turns.length}.${marks.length}`;
    const say = () => `say ${marks[marks.push(`<${id()}>`) - 1]}`;
    const call = (during: string) => {
      const name = calls[calls.push(id()) - 1];
      return `call ${name}; ${during}; done ${name} ${TOOL_OUTPUT}; ${say()}`;
    };
    const pause = () => `sleep ${dice.pick(1, 5, 60)}`;
    const steps = [say, pause, () => 'think hmm', () => 'both a b', () => call('ask'), () => call(pause())];
    const script = [...Array.from({ length: dice.below(4) }, () => dice.pick(...steps)()), say()].join('; ');
    this.turns.push({ script, marks, calls });
    return script;
  }
}

export interface Setting {
  agentFlags: string[];
  /** With few places, connections share agents, agents give way, and some dials are refused. */
  places: number;
  people: number;
}

export const SETTINGS: Record<string, Setting> = {
  'an agent that resumes': { agentFlags: [], places: 16, people: 3 },
  'an agent that only loads': { agentFlags: ['--load-only'], places: 16, people: 3 },
  'a forgetful agent that counts its sessions': { agentFlags: ['--forgetful', '--counting'], places: 16, people: 3 },
  'an agent that resumes, with 3 places': { agentFlags: [], places: 3, people: 2 },
  'a forgetful agent, with 3 places': { agentFlags: ['--forgetful'], places: 3, people: 2 },
};

export async function startCrowd(seed: number, { agentFlags, places, people }: Setting, flags: string[] = []) {
  const env = { NODE_OPTIONS: `--require ${fixture('report-heap.cjs')[1]}` };
  const scripted = await startScripted({ agentFlags, env, flags: ['--max-sessions', `${places}`, ...flags] });
  const { agent, bridge, machine } = scripted;
  const devices = [scripted.device, new Device()];
  allow(machine, devices[1].id);
  const isForgetful = agentFlags.includes('--forgetful');
  const stories: Story[] = [];
  const lossPoints = new Set<string>();
  let visits = 0;

  function newTab(device: Device, dice: Dice) {
    const tab = new LossyTab(() => device.dial(bridge.address, 'acp'));
    tab.app.skills = dice.pick('', SKILLS);
    return tab;
  }

  function newStory(name: string, tab: LossyTab, length: number, dice: Dice) {
    stories.push(
      Object.assign(new Story(name, tab.app.newChat(), length, dice), { log: `\n${agentFlags} ${places} places` }),
    );
    return stories.at(-1);
  }

  /** As when the chat has been synced to that tab. */
  function move({ chat }: Story, { app }: LossyTab) {
    chat.app.chats.splice(chat.app.chats.indexOf(chat), 1);
    app.chats.push(Object.assign(chat, { app, loadedId: chat.storedId }));
    app.connection?.sessions.delete(chat);
  }

  async function round(tab: LossyTab, acting: Story[], loss: Loss | undefined) {
    tab.plan(loss);
    const replies = await Promise.all(acting.map((story) => story.act()));
    const wasRead = await tab.settle();
    for (const point of tab.lossPoints) lossPoints.add(point);
    for (const [index, story] of acting.entries()) {
      // Several chats can send /catchup, so a count tells whether each of them was written.
      const same = acting.filter(({ typed }) => typed === story.typed);
      const isWritten = tab.written.filter((text) => text.endsWith(story.typed)).length >= same.length;
      const [{ text, error }, { typed, chat }] = [replies[index], story];
      const lost = loss && { ...loss, at: tab.lossPoints.at(-1), isWritten };
      story.log += `\n${JSON.stringify({ typed, id: chat.storedId, text, error, lost })}`;
      story.note(replies[index], wasRead && isWritten);
    }
  }

  /** One person has two tabs and up to three chats going, and leaves each chat only when nothing is missed. */
  async function visit(person: number, turns: number) {
    const name = `v${visits++}`;
    const dice = new Dice(`${seed} ${agentFlags} ${places} ${name}`);
    // Only the session's id leads another device to a conversation, and a forgetful agent's is never sent.
    const owners = places < 2 * people ? [person] : [person, isForgetful ? person : person + 1];
    const tabs = owners.map((owner) => newTab(devices[owner % 2], dice));
    let open: Story[] = [];
    for (let left = turns; left > 0 || open.length > 0; open = open.filter(({ isOver }) => !isOver)) {
      if (left > 0 && open.length < 3) {
        const length = Math.min(left, 1 + dice.below(12));
        open.push(newStory(`${name}c${left}`, dice.pick(...tabs), length, dice));
        left -= length;
      }
      const first = dice.pick(...open);
      const other = tabs.find(({ app }) => app !== first.chat.app);
      if (other && first.last !== 'may not have arrived' && dice.oneIn(10)) move(first, other);
      const tab = tabs.find(({ app }) => app === first.chat.app);
      const acting = open.filter((story) => story === first || (story.chat.app === tab.app && dice.oneIn(2)));
      await round(tab, acting, dice.oneIn(3) ? randomLoss(dice) : undefined);
    }
    await Promise.all(tabs.map((tab) => tab.close()));
  }

  /** The prompts that the agent got for each turn of each story. */
  function runs() {
    const prompts = agent.prompts().map(({ pid, params: { sessionId, prompt } }) => ({
      session: isForgetful ? `${pid} ${sessionId}` : sessionId,
      text: prompt.map(({ text }) => text).join('\n\n'),
    }));
    return { prompts, of: (script: string) => prompts.filter(({ text }) => text.endsWith(script)) };
  }

  function expectEachRanOnceInItsOwnSession() {
    const { prompts, of } = runs();
    const owners = new Map<string, string>();
    for (const { name, turns, log } of stories) {
      for (const [index, { script }] of turns.entries()) {
        expect(of(script), script + log).toHaveLength(1);
        const [{ session, text }] = of(script);
        expect(owners.get(session) ?? name, script + log).toBe(name);
        const hasMoved = index > 0 && !owners.has(session);
        // Only a forgetful agent that gave way loses a session, and then its successor needs the transcript.
        expect([hasMoved, text.includes('Conversation so far:')], text + log).toEqual(
          Array(2).fill(isForgetful && hasMoved),
        );
        owners.set(session, name);
      }
    }
    expect(prompts).toHaveLength(stories.flatMap(({ turns }) => turns).length);
  }

  const living = () => agent.journal().flatMap(({ pid, started }) => (started && isRunning(pid) ? pid : []));

  return {
    lossPoints,

    async chat(turns: number) {
      const shareOf = (person: number) => Math.floor((turns + person) / people);
      await Promise.all(Array.from({ length: people }, (_, person) => visit(person, shareOf(person))));
      expectEachRanOnceInItsOwnSession();
      await expect.poll(async () => (await machine.json('status'))[0].sessions).toEqual([]);
      expect(await scripted.keptTurns()).toEqual([]);
    },

    /** Each chat is cut in its first turn, and nobody comes back. */
    async abandon(chats: number) {
      const dice = new Dice(`${seed} v${visits++}`);
      const tabs = Array.from({ length: chats }, () => newTab(dice.pick(...devices), dice));
      for (const [index, tab] of tabs.entries()) {
        tab.plan({ ...randomLoss(dice), after: 4 + dice.below(8) });
        await newStory(`v${visits}c${index}`, tab, 1, dice).act();
        await tab.settle();
      }
      await Promise.all(tabs.map((tab) => tab.close()));
      const prompted = () => agent.prompts().map(({ pid }) => pid);
      await expect.poll(() => prompted().filter(isRunning)).toEqual([]);
      await expect.poll(() => living().length).toBeLessThanOrEqual(1);
      expect(prompted().length).toBeGreaterThan(0);
      expect(await scripted.keptTurns()).toEqual([]);
    },

    /** What the bridge holds once connections that open no session have pushed out every kept agent. */
    async measure() {
      const peers = [];
      for (let place = 0; place < places; place++) {
        peers.push(await bridge.dial());
        await peers.at(-1).call('initialize');
      }
      for (const peer of peers) peer.drop();
      const { child, stderr } = bridge.process;
      await expect.poll(async () => (await machine.json('status'))[0].sessions).toEqual([]);
      await expect.poll(() => resourcesOf(child.pid).children).toBe(1);
      const earlier = new Set(stderr.items);
      child.kill('SIGUSR2');
      const { inUse } = JSON.parse(await stderr.find((line) => line.includes('inUse') && !earlier.has(line)));
      return { megabytes: inUse, descriptors: () => resourcesOf(child.pid).descriptors };
    },

    async stop() {
      await machine.json('stop');
      expect((await bridge.process.exited).code).toBe(0);
      expect(living()).toEqual([]);
    },
  };
}
