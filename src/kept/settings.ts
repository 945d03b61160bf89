import type { Message } from '../messages/reader.ts';
import { asObject, type Loose, sessionUpdate, withSessionId } from './acp.ts';
import { CATCH_UP } from './remarks.ts';
import type { Update } from './update.ts';

const COMMANDS = 'available_commands_update';
/** Each of these replaces the one before it, and belongs to no turn. */
const STANDING_UPDATES = [
  COMMANDS,
  'current_mode_update',
  'config_option_update',
  'session_info_update',
  'usage_update',
];

const commandsIn = (fields: Loose = {}): unknown[] =>
  Array.isArray(fields.availableCommands) ? fields.availableCommands : [];

export const isStanding = ({ type }: Update): boolean => STANDING_UPDATES.includes(`${type}`);

/** A session's mode, options and commands, for a client that takes it over without the agent being asked. */
export class SessionSettings {
  /** The agent's result for the opening of the session, with the changes since. */
  private opened: Loose = {};
  private readonly updates = new Map<string | undefined, Update>();

  get result(): Loose {
    return { ...this.opened, sessionId: undefined };
  }

  get hasOwnCatchUp(): boolean {
    return commandsIn(this.updates.get(COMMANDS)?.fields).some((command) => asObject(command).name === CATCH_UP.name);
  }

  noteOpened(result: Loose): void {
    this.opened = result;
  }

  /** For the members of an update, or of a request that has succeeded and its result. */
  noteChange({ modeId, currentModeId = modeId, configOptions }: Loose): void {
    const { modes } = this.opened;
    if (modes && currentModeId) this.opened = { ...this.opened, modes: { ...asObject(modes), currentModeId } };
    if (configOptions) this.opened = { ...this.opened, configOptions };
  }

  noteUpdate(update: Update): void {
    this.updates.set(update.type, update);
    this.noteChange(update.fields);
  }

  /** The update as a client gets it. The list of commands gains `/catchup` while there is something to catch up on. */
  present({ message, type, fields }: Update, sessionId: string, hasMissedTurn: boolean): Message {
    if (type !== COMMANDS || !hasMissedTurn || this.hasOwnCatchUp) return withSessionId(message, sessionId);
    return sessionUpdate(sessionId, { ...fields, availableCommands: [...commandsIn(fields), CATCH_UP] });
  }

  presentAll(sessionId: string, hasMissedTurn: boolean): Message[] {
    const messages = [...this.updates.values()].map((update) => this.present(update, sessionId, hasMissedTurn));
    if (!hasMissedTurn || this.updates.has(COMMANDS)) return messages;
    return [...messages, sessionUpdate(sessionId, { sessionUpdate: COMMANDS, availableCommands: [CATCH_UP] })];
  }
}
