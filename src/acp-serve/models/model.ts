import { setTimeout as sleep } from 'node:timers/promises';
import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import type { Exchange } from '../conversation/records.ts';
import { limits } from '../limits.ts';
import type { ThinkingLevel } from '../options.ts';
import { loadAdapter } from './adapter.ts';
import { type ModelFailure, toFailure } from './failure.ts';
import { requireListed } from './list.ts';
import { toPrompt } from './prompt.ts';
import { providerOptions } from './provider-options.ts';
import type { ModelSettings } from './settings.ts';
import { type OnDelta, type Reply, streamReply } from './stream.ts';

export interface ModelRequest {
  system: string;
  history: readonly Exchange[];
  tools?: LanguageModelV3FunctionTool[];
  signal: AbortSignal;
  onDelta: OnDelta;
}

/** A model as one turn uses it. */
export class Model {
  constructor(
    readonly settings: ModelSettings,
    private thinking: ThinkingLevel | undefined,
    private readonly cacheKey: string,
  ) {}

  get id(): string {
    return `${this.settings.providerName}/${this.settings.model}`;
  }

  /** Fills in the reply, trying again while that can help. Throws a `UserError`, or the signal's reason. */
  async ask({ system, history, tools, signal, onDelta }: ModelRequest, reply: Reply): Promise<void> {
    const { settings } = this;
    const adapter = await loadAdapter(settings);
    for (let retries = 0; ; retries++) {
      const call = {
        prompt: toPrompt(system, history, {
          provider: settings.provider,
          modelId: this.id,
        }),
        tools,
        maxOutputTokens: settings.provider.maxOutputTokens,
        providerOptions: providerOptions(settings, this.thinking, this.cacheKey),
        abortSignal: signal,
      };
      try {
        return await streamReply(adapter, call, reply, onDelta);
      } catch (error) {
        signal.throwIfAborted();
        const failure = toFailure(error, settings);
        // No retry once text has been streamed: the user would see it twice.
        const wasShown = reply.parts.some((part) => part.type !== 'call' && part.text);
        if (wasShown || retries === limits.model.retries || !(await this.recover(failure, retries, signal))) {
          throw failure;
        }
        reply.parts.length = 0;
      }
    }
  }

  /** Prepares another try, if one can help. */
  private async recover(failure: ModelFailure, retries: number, signal: AbortSignal): Promise<boolean> {
    if (failure.kind === 'model') await requireListed(this.settings, this.settings.model);
    if (failure.kind === 'thinking' && this.thinking) {
      this.thinking = undefined;
      return true;
    }
    const wait = failure.retryAfter ?? limits.model.firstBackoff * 2 ** retries * (1 + Math.random() / 4);
    if (failure.kind !== 'passing' || wait > limits.model.longestRetryAfter) return false;
    await sleep(wait, undefined, { signal });
    return true;
  }
}
