import { Inbox } from './inbox.ts';
import { type call, type Step, startModel } from './model.ts';

type ToolCall = ReturnType<typeof call>;

/** How an agent's model reads and writes a file. */
export interface FileTools {
  read(name: string): ToolCall;
  write(name: string, content: string): ToolCall;
}

const SCRIPT = /(?:^|\n\n)((?:say|call|ask|wait) .*)\s*$/;

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

/** Each text of the user's that ends in a script. An agent may add texts of its own beside them. */
const promptsIn = (message): string[] =>
  message.role === 'user' ? blocksOf(message).flatMap(({ text = '' }) => (SCRIPT.test(text) ? text.trim() : [])) : [];

/**
 * An Anthropic model that plays the scripted agent's scripts, so that a test can give one prompt to any agent.
 * `call a` reads the file a, and `ask b` writes the file b, for which an agent asks.
 */
export async function startScriptModel(tools: FileTools) {
  const [reached, opened] = [new Inbox<string>(), new Inbox<string>()];
  const ran: string[] = [];
  let history = [];

  async function play({ messages, tools: offered = [] }): Promise<Step> {
    // A request without tools is an errand of the agent's own, such as finding a title.
    if (offered.length === 0) return { content: 'Done.' };
    history = messages;
    const start = messages.findLastIndex((message) => promptsIn(message).length > 0);
    const prompt = promptsIn(messages[start]).at(-1);
    const answered = messages.slice(start).filter(({ role }) => role === 'assistant').length;
    if (answered === 0) ran.push(prompt);
    // A model's reply ends with its tool call.
    const replies = SCRIPT.exec(prompt)[1].split(/(?<=(?:call|ask) \w+); /);
    const step: Step = {};
    for (const [verb, word] of replies[answered].split('; ').map((each) => each.split(' '))) {
      if (verb === 'say') step.content = word;
      if (verb === 'call') step.toolCalls = [tools.read(word)];
      if (verb === 'ask') step.toolCalls = [tools.write(word, `Written to ${word}.\n`)];
      if (verb !== 'wait') continue;
      reached.push(word);
      await opened.find((name) => name === word);
    }
    return step;
  }

  return {
    ...(await startModel('anthropic', play)),
    /** Each prompt that the model was asked to begin on. */
    ran: () => ran,
    waits: (name: string) => reached.find((each) => each === name),
    letPass: (name: string) => opened.push(name),
    /** What the latest request holds of the conversation. */
    remembered: () => ({
      prompts: history.flatMap(promptsIn),
      results: history
        .flatMap(blocksOf)
        .filter(({ type }) => type === 'tool_result')
        .map(({ content, is_error }) => (is_error ? 'an error' : JSON.stringify(content))),
    }),
  };
}
