import { errorReply } from '../messages/compose.ts';
import { ErrorCode } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { answerIn, asObject, envelopeOf, type Loose, paramsOf, withId } from './acp.ts';
import type { Agent } from './agent.ts';
import type { Client } from './client.ts';
import { remarks } from './remarks.ts';

// A client's messages that reach an agent as they are.

/** A request's reply goes back the same way. `onSuccess` is called after that, unless the reply is an error. */
export function pass(
  client: Client,
  agent: Agent,
  message: Message,
  onSuccess?: (result: Loose, reply: Message) => void,
): void {
  if (envelopeOf(message).kind !== 'request') {
    agent.send(message);
    return;
  }
  agent.request(message, client, (reply) => {
    client.put(reply);
    const answer = onSuccess && answerIn(reply);
    if (answer && 'result' in answer) onSuccess(answer.result, reply);
  });
}

/** A reply that nobody awaits may be for a request in a batch. */
export function passReply(client: Client, reply: Message): void {
  const wasAwaited = client.requests.settle(reply);
  if (!wasAwaited && !client.isGuest) client.home.send(reply);
}

/** ACP has no batches, so one is passed unread, and only to an agent that its sender started. */
export function passBatch(client: Client, batch: Message): void {
  if (!client.isGuest) {
    client.home.send(batch);
    return;
  }
  for (const { kind, id } of batch.envelopes) {
    if (kind === 'request') client.put(errorReply(id, ErrorCode.InvalidRequest, remarks.noBatch));
  }
}

/** A `$/cancel_request` goes to the agent that has the request. */
export function passCancel(client: Client, agents: Iterable<Agent>, cancel: Message): void {
  for (const agent of agents) {
    const translated = agent.requests.translateCancel(cancel, client);
    if (translated) agent.send(translated);
  }
}

/** An agent is initialized once, so a guest gets the answer that the first client got. */
export function introduce(client: Client, request: Message): void {
  const { home } = client;
  client.isApp = asObject(paramsOf(request).clientInfo).name === 'thunderbolt';
  if (client.isGuest && home.introduction) {
    client.put(withId(home.introduction, envelopeOf(request).id as string));
    return;
  }
  pass(client, home, request, (_, reply) => {
    home.introduction = reply;
  });
}
