import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { errorMessage, UserError } from '../../base/errors.ts';
import { printable, truncate } from '../../base/text.ts';
import type { Client } from '../client.ts';
import type { CallPart, CallView, ResultRecord } from '../conversation/records.ts';
import { callUpdate, describeCall } from '../conversation/updates.ts';
import type { Permissions } from '../permissions.ts';
import type { BoundCall, Tool, ToolContext } from './tool.ts';
import { isChanging, TOOLS } from './toolbox.ts';

export interface CallContext extends Omit<ToolContext, 'permit'> {
  client: Client;
  permissions: Permissions;
}

/** The model writes part of a title, which must not be able to disguise what is being asked. */
const tidyTitle = (title: string): string => truncate(printable(title), 500);

/** A call with an unknown tool or bad input is still shown to the user, and then fails when it is run. */
function bind({ name, input }: CallPart, tool: Tool | undefined): BoundCall {
  try {
    if (tool) return tool.bind(input);
    throw new UserError(`There is no tool "${name}".`, `The tools are: ${TOOLS.map((each) => each.name).join(', ')}.`);
  } catch (error) {
    return { title: name, paths: [], run: () => Promise.reject(error) };
  }
}

/** Shows the call and runs it. Whatever happens, there is a result for the history. */
export async function runCall(call: CallPart, context: CallContext): Promise<ResultRecord> {
  const { client, permissions, workspace, signal } = context;
  const tool = TOOLS.find(({ name }) => name === call.name);
  const { title, paths, run } = bind(call, tool);
  const locations = paths
    .flatMap((path) => workspace.tryLocate(path, 'read') ?? [])
    .map(({ real }) => ({ path: real }));
  const view: CallView = { title: tidyTitle(title), kind: tool?.kind ?? 'other', locations };
  await client.show(callUpdate(call, view));

  const permit: ToolContext['permit'] = async (need, shown = {}) => {
    const question: ToolCallUpdate = describeCall(call, {
      ...view,
      title: tidyTitle(shown.title ?? title),
      content: shown.content,
    });
    await permissions.require(need, (options) => client.ask(question, options, signal));
    signal.throwIfAborted();
  };
  try {
    signal.throwIfAborted();
    if (tool && isChanging(tool)) permissions.requireWritable();
    const { text, image, content } = await run({ ...context, permit });
    return {
      type: 'result',
      callId: call.id,
      failed: false,
      text: text.toWellFormed(),
      image,
      view: { ...view, content },
    };
  } catch (error) {
    const text = signal.aborted ? 'Cancelled by the user. This call had no effect.' : errorMessage(error);
    return { type: 'result', callId: call.id, failed: true, text: text.toWellFormed(), view };
  }
}
