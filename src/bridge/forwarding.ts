import { limits } from '../base/limits.ts';
import { errorReply } from '../messages/compose.ts';
import { type Envelope, ErrorCode, Slot } from '../messages/envelope.ts';
import { describeFault, type Fault, type Message } from '../messages/reader.ts';
import type { Unanswered } from './unanswered.ts';

// What a session does with one message, so that no request is left without a reply.

export type Role = 'client' | 'server';

export interface Party {
  role: Role;
  /** What this party has asked of the other. */
  asked: Unanswered;
}

const TOO_MANY_REQUESTS: Fault = {
  kind: 'past-limit',
  description: `would leave more than ${limits.session.unanswered} requests unanswered`,
};
const FAULT_CODES: Record<Fault['kind'], ErrorCode> = {
  'not-json': ErrorCode.Parse,
  'not-json-rpc': ErrorCode.InvalidRequest,
  'past-limit': ErrorCode.InvalidRequest,
};

const isRequest = ({ kind }: Envelope): boolean => kind === 'request';

/** Why the message cannot be passed on, if it cannot. */
export function findFault(message: Message, sender: Party): Fault | undefined {
  if (message.fault) return message.fault;
  const hasTooManyOpen = sender.asked.size >= limits.session.unanswered;
  return hasTooManyOpen && message.envelopes.some(isRequest) ? TOO_MANY_REQUESTS : undefined;
}

/** Notes the request that a message opens, answers or cancels. */
export function trackRequests({ kind, id, method, fields }: Envelope, sender: Party, receiver: Party): void {
  if (id !== undefined && id !== 'null') {
    if (kind === 'request') sender.asked.add(id);
    else receiver.asked.settle(id);
  } else if (method === 'notifications/cancelled') {
    // MCP does not answer a cancelled request.
    const cancelled = fields[Slot.CancelledId]?.text;
    if (cancelled !== undefined) sender.asked.settle(cancelled);
  }
}

/** The errors that stand in for a faulty message: to the sender of a request, and to whoever awaits a reply. */
export function errorsInPlaceOf(
  message: Message,
  fault: Fault,
  sender: Party,
  receiver: Party,
): { toSender: Message[]; toReceiver: Message[] } {
  const toSender: Message[] = [];
  const toReceiver: Message[] = [];
  const isFromClient = sender.role === 'client';
  const refusal = (id: string | undefined): Message => errorReply(id, FAULT_CODES[fault.kind], describeFault(fault));
  for (const { kind, id } of message.envelopes) {
    if (id === undefined) continue;
    if (kind === 'response' && receiver.asked.settle(id)) {
      toReceiver.push(errorReply(id, ErrorCode.Internal, `The reply ${fault.description}.`));
    } else if (kind === 'request' || (kind === 'invalid' && isFromClient)) {
      toSender.push(refusal(id));
    }
  }
  // A command's stray output is only logged, but a client is always told.
  if (toSender.length === 0 && isFromClient) toSender.push(refusal(undefined));
  return { toSender, toReceiver };
}
