import { errorReply } from '../messages/compose.ts';
import { ErrorCode, idKey, Slot } from '../messages/envelope.ts';
import type { Message } from '../messages/reader.ts';
import { cancelledKeyOf, envelopeOf, newRequestId, withField } from './acp.ts';

interface OpenRequest {
  sender: object;
  /** Both as written: the sender's own id, and the one that the receiver got. */
  senderId: string;
  id: string;
  onReply(reply: Message): void;
}

/** The requests that one receiver owes a reply, from any number of senders. An id is changed only if two of them use it. */
export class OpenRequests {
  /** A list, because nothing stops one sender from using an id twice. */
  private readonly byId = new Map<unknown, OpenRequest[]>();

  /** Gives the request to send. `onReply` gets the reply under the sender's own id. */
  open(request: Message, sender: object, onReply: OpenRequest['onReply']): Message {
    const senderId = envelopeOf(request).id as string;
    const isTaken = this.byId.get(idKey(senderId))?.some((other) => other.sender !== sender);
    const id = isTaken ? newRequestId() : senderId;
    const key = idKey(id);
    this.byId.set(key, [...(this.byId.get(key) ?? []), { sender, senderId, id, onReply }]);
    return withField(request, Slot.Id, id);
  }

  /** Whether the reply was awaited. */
  settle(reply: Message): boolean {
    const { id = 'null' } = envelopeOf(reply);
    const requests = this.byId.get(idKey(id));
    if (!requests) return false;
    const index = requests.findIndex((request) => request.id === id);
    const [request] = requests.splice(Math.max(index, 0), 1) as [OpenRequest];
    if (requests.length === 0) this.byId.delete(idKey(id));
    request.onReply(request.id === request.senderId ? reply : withField(reply, Slot.Id, request.senderId));
    return true;
  }

  /** A sender's `$/cancel_request` as the receiver must get it, if that request is open here. */
  translateCancel(cancel: Message, sender: object): Message | undefined {
    const key = cancelledKeyOf(cancel);
    const request = [...this.byId.values()]
      .flat()
      .find((each) => each.sender === sender && idKey(each.senderId) === key);
    if (!request) return undefined;
    return request.id === request.senderId ? cancel : withField(cancel, Slot.CancelledId, request.id);
  }

  failAll(problem: string): void {
    const requests = [...this.byId.values()].flat();
    this.byId.clear();
    for (const { senderId, onReply } of requests) onReply(errorReply(senderId, ErrorCode.Internal, problem));
  }
}
