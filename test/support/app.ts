import { appAcpClient } from './agent.ts';
import { Inbox } from './inbox.ts';
import type { Peer } from './peers.ts';

// The Thunderbolt app's side of a chat, on its own version of the ACP client: which session it opens, what it puts into
// a prompt, and what it shows of a reply.

export class ChatMessage {
  text = '';
  thought = '';
  /** Each tool call's title and last status. */
  calls = new Map<string, { title: string; status?: string }>();
  questions = [];
  /** Set when it has ended: a stop reason, or an error's message. */
  stopReason: string | undefined;
  error: string | undefined;
  /** Each text so far, to wait on. */
  progress = new Inbox<string>();

  constructor(
    public role: 'user' | 'assistant',
    text = '',
  ) {
    this.text = text;
  }

  apply(update) {
    const { sessionUpdate, content, toolCallId, title, status } = update;
    if (sessionUpdate === 'agent_message_chunk') this.text += content.text ?? '';
    if (sessionUpdate === 'agent_thought_chunk') this.thought += content.text ?? '';
    if (sessionUpdate === 'tool_call') this.calls.set(toolCallId, { title });
    if (sessionUpdate === 'tool_call_update' && /completed|failed/.test(status)) {
      if (!this.calls.has(toolCallId)) this.error = `No tool invocation found for ${toolCallId}`;
      else this.calls.get(toolCallId).status = status;
    }
    this.progress.push(this.text);
  }
}

class Connection {
  /** The session of each chat, and whether it has yet to get its first prompt. */
  sessions = new Map<Chat, Promise<{ id: string; isFresh: boolean }>>();
  sinks = new Map<string, { chat: Chat; reply: ChatMessage }>();
  commands: string[] = [];
  isGone = false;
  acp;
  #leave: () => void;
  gone = new Promise<never>((_, reject) => {
    this.#leave = () => reject(new Error(JSON.stringify({ kind: 'connection-lost' })));
  });

  constructor(public peer: Peer) {
    this.gone.catch(() => {});
  }

  async initialize() {
    const lines = new Inbox<string>();
    void (async () => {
      for (;;) {
        const line = await this.peer.lines.next();
        if (!this.isGone) lines.push(line);
      }
      // The last lines are still on their way through the client's streams.
    })().catch(() => setTimeout(() => this.abandon(), 20));
    const send = (line: string) => this.isGone || this.peer.send(line);
    this.acp = await Promise.race([
      appAcpClient(lines, send, { clientInfo: { name: 'thunderbolt', version: '1' } }),
      this.gone,
    ]);
    this.acp.onUpdate = ({ sessionId, update }) => {
      if (update.availableCommands) this.commands = update.availableCommands.map(({ name }) => name);
      if (!this.isGone) this.sinks.get(sessionId)?.reply.apply(update);
    };
    this.acp.answer = (question) => {
      const sink = this.sinks.get(question.sessionId);
      sink?.reply.questions.push(question);
      return sink ? sink.chat.answer(question) : { outcome: 'cancelled' };
    };
    return this;
  }

  call(method: string, params: object) {
    return Promise.race([this.acp.connection[method](params), this.gone]);
  }

  /** Stops reading and writing. The bridge is not told. */
  abandon() {
    this.isGone = true;
    this.#leave();
  }
}

export class Chat {
  messages: ChatMessage[] = [];
  /** The app stores a new session's id at once, but uses it only after the next page load. */
  storedId: string | undefined;
  loadedId: string | undefined;
  /** What goes before each prompt, such as a project's instructions. */
  preamble = '';
  answer = (_question): unknown => 'allow_once';

  constructor(public app: App) {}

  /** The reply that is, or was last, on its way. */
  get reply() {
    return this.messages.at(-1);
  }

  /** Showing a chat opens its session. */
  async show() {
    const connection = await this.app.connect();
    if (!connection.sessions.has(this)) connection.sessions.set(this, this.#open(connection));
    return { connection, session: await connection.sessions.get(this) };
  }

  send(text: string) {
    this.messages.push(new ChatMessage('user', text));
    return this.#prompt();
  }

  /** Replaces the last reply. */
  retry() {
    if (this.reply.role === 'assistant') this.messages.pop();
    return this.#prompt();
  }

  shows(text: string) {
    return this.reply.progress.find((shown) => shown.includes(text));
  }

  async stop() {
    const { connection, session } = await this.show();
    connection.sinks.delete(session.id);
    await connection.call('cancel', { sessionId: session.id });
  }

  async #open(connection: Connection) {
    const { loadSession, sessionCapabilities } = connection.acp.introduction.agentCapabilities;
    const params = { cwd: '.', mcpServers: [] };
    const ways = this.loadedId ? [sessionCapabilities?.resume && 'resumeSession', loadSession && 'loadSession'] : [];
    for (const way of ways.filter(Boolean)) {
      const opened = await connection.call(way, { ...params, sessionId: this.loadedId }).catch(() => undefined);
      if (opened) return { id: this.loadedId, isFresh: false };
    }
    return { id: (await connection.call('newSession', params)).sessionId, isFresh: true };
  }

  async #prompt() {
    const earlier = this.messages.slice(0, -1).filter(({ text }) => text);
    const transcript = earlier.map(({ role, text }) => `${role}: ${text}`).join('\n\n');
    const { text: typed } = this.reply;
    const reply = new ChatMessage('assistant');
    this.messages.push(reply);
    try {
      const { connection, session } = await this.show();
      const firstOnly = session.isFresh ? [this.app.skills, transcript && `Conversation so far:\n\n${transcript}`] : [];
      const text = [this.preamble, ...firstOnly, typed].filter(Boolean).join('\n\n');
      if (session.isFresh) this.storedId = session.id;
      session.isFresh = false;
      connection.sinks.set(session.id, { chat: this, reply });
      const request = connection.call('prompt', { sessionId: session.id, prompt: [{ type: 'text', text }] });
      ({ stopReason: reply.stopReason } = await request.finally(() => {
        if (connection.sinks.get(session.id)?.reply === reply) connection.sinks.delete(session.id);
      }));
    } catch (error) {
      reply.error = error.message;
    }
    reply.progress.end(() => JSON.stringify({ ...reply, progress: undefined }));
    return reply;
  }
}

/** One tab of the app. */
export class App {
  chats: Chat[] = [];
  /** What the app sends in a new session's first prompt to an agent that does not announce skills. */
  skills = '';
  connection: Connection | undefined;
  #connecting: Promise<Connection>;

  constructor(private dial: () => Promise<Peer> | Peer) {}

  newChat() {
    this.chats.push(new Chat(this));
    return this.chats.at(-1);
  }

  connect() {
    if (this.#connecting && !this.connection?.isGone) return this.#connecting;
    this.connection = undefined;
    this.#connecting = Promise.resolve(this.dial()).then((peer) => {
      this.connection = new Connection(peer);
      return this.connection.initialize();
    });
    this.#connecting.catch(() => {
      // A dial that failed is tried again with the next message.
      if (!this.connection) this.#connecting = undefined;
    });
    return this.#connecting;
  }

  /** After a silent loss, as when a phone is locked, the connection still looks open to the bridge. */
  lose(how: 'closed' | 'silently') {
    this.connection?.abandon();
    if (how === 'closed') this.connection?.peer.drop();
  }

  /** A browser does not close its connection when it reloads. */
  reload(how: 'closed' | 'silently' = 'silently') {
    this.lose(how);
    for (const chat of this.chats) chat.loadedId = chat.storedId;
  }
}
