import type { ToolCall } from '@agentclientprotocol/sdk';
import type { SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { ThinkingLevel } from '../options.ts';
import type { Mode } from '../permissions.ts';

// The stored format of a conversation, one record a line. A change that older files would not survive needs a new
// version and a migration.

export const FORMAT_VERSION = 1;

export interface MediaPart {
  type: 'media';
  name: string;
  mediaType: string;
  /** Base64. */
  data: string;
}

export type PromptPart = { type: 'text'; text: string } | { type: 'document'; name: string; text: string } | MediaPart;

export interface SpokenPart {
  type: 'text' | 'reasoning';
  text: string;
  metadata?: SharedV3ProviderMetadata | undefined;
}

export interface CallPart {
  type: 'call';
  id: string;
  providerId: string;
  name: string;
  input: unknown;
  metadata?: SharedV3ProviderMetadata | undefined;
}

export type ReplyPart = SpokenPart | CallPart;

export interface HeaderRecord {
  type: 'header';
  version: number;
  workspace: string;
}

export interface PromptRecord {
  type: 'prompt';
  parts: PromptPart[];
  /** Said to the model by the agent, not by the user. */
  hidden?: boolean;
}

export interface ReplyRecord {
  type: 'reply';
  model: string;
  parts: ReplyPart[];
  tokens?: number | undefined;
}

export type CallView = Pick<ToolCall, 'title' | 'kind' | 'locations' | 'content'>;

export interface ResultRecord {
  type: 'result';
  callId: string;
  failed: boolean;
  text: string;
  image?: MediaPart | undefined;
  view: CallView;
}

export interface Preferences {
  mode?: Mode;
  thinking?: ThinkingLevel;
  model?: { provider: string; id: string };
}

export type ConversationRecord =
  | HeaderRecord
  | PromptRecord
  | ReplyRecord
  | ResultRecord
  | { type: 'title'; title: string }
  | ({ type: 'preferences' } & Preferences)
  /** The file's digest as the model last saw it. */
  | { type: 'seen'; path: string; digest: string }
  /** The provider refused an image or a scan, so those sent so far are left out from here on. */
  | { type: 'media-dropped' }
  /** The provider refused the last prompt, which would spoil every later request if it stayed. */
  | { type: 'retraction' }
  /** The summary stands for all history but its last `kept` exchanges. */
  | { type: 'compaction'; summary: string; kept: number };

/** One step of the history as the model sees it. */
export type Exchange = PromptRecord | (ReplyRecord & { results: ResultRecord[] });
