import { APICallError } from '@ai-sdk/provider';
import { UserError } from '../../base/errors.ts';
import { networkProblem } from '../../base/http.ts';
import { MASK } from '../../base/secrets.ts';
import { truncate } from '../../base/text.ts';
import { SECOND } from '../../base/units.ts';
import { type ModelSettings, RUN_CONFIG } from './settings.ts';

export type FailureKind = 'passing' | 'key' | 'model' | 'too-long' | 'media' | 'thinking' | 'request';

const REMEDIES: Record<FailureKind, string> = {
  passing: 'Send your message again in a while.',
  key: `${RUN_CONFIG} to set a working key.`,
  model: 'Choose a model with /model, and check the base URL.',
  'too-long': 'Send less at once, or use /compact.',
  media: 'Send it without the attachment, or choose another model with /model.',
  thinking: 'Choose another thinking level.',
  request: 'Change the message, or choose another model with /model.',
};

export class ModelFailure extends UserError {
  constructor(
    cause: string,
    readonly kind: FailureKind,
    readonly retryAfter?: number,
  ) {
    super(cause, REMEDIES[kind]);
  }
}

function classify(status: number | undefined, text: string): FailureKind {
  if (status === 401 || status === 403 || /api key not valid/i.test(text)) return 'key';
  if (status === 429 && text.includes('insufficient_quota')) return 'key';
  if (status === 408 || status === 409 || status === 429) return 'passing';
  if (
    /context.{0,12}(?:length|window|size)|prompt is too long|reduce the length|too many tokens|input token count|maximum prompt length/i.test(
      text,
    )
  )
    return 'too-long';
  if (status === undefined || status >= 500) return 'passing';
  if (/image|\bvision|multimodal|\bpdf\b/i.test(text) || status === 413) return 'media';
  if (/reasoning|thinking|effort/i.test(text)) return 'thinking';
  return status === 404 || /model.{0,80}(?:not found|not exist)|(?:unknown|invalid|valid) model/i.test(text)
    ? 'model'
    : 'request';
}

function retryAfter(headers: Record<string, string> = {}, body = ''): number | undefined {
  // Gemini gives the delay in the body, not in a header.
  const { 'retry-after-ms': milliseconds, 'retry-after': when = /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1] ?? '' } =
    headers;
  const wait = milliseconds
    ? Number(milliseconds)
    : /^[\d.]+$/.test(when)
      ? Number(when) * SECOND
      : Date.parse(when) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** Errors inside a stream come as the provider's own JSON. */
function describe(error: unknown): string {
  if (APICallError.isInstance(error) && error.statusCode && error.statusCode >= 300) {
    const saysNothing = /^[A-Z][a-z]+(?: [A-Z][a-z]+)*$|^$/.test(error.message);
    return `HTTP ${error.statusCode}: ${(saysNothing && error.responseBody) || error.message}`;
  }
  return error instanceof Error ? networkProblem(error) : typeof error === 'string' ? error : JSON.stringify(error);
}

export function toFailure(error: unknown, { providerName, baseUrl, key }: ModelSettings): ModelFailure {
  const call = APICallError.isInstance(error) ? error : undefined;
  const status = call?.statusCode && call.statusCode >= 300 ? call.statusCode : undefined;
  // Some providers quote the key that they refuse.
  const text = key && key.value.length > 3 ? describe(error).replaceAll(key.value, MASK) : describe(error);
  return new ModelFailure(
    `${providerName} at ${new URL(baseUrl).host} failed (${truncate(text, 600)}).`,
    // The body is searched too, because it holds the provider's error code.
    classify(status, `${text} ${status ? call?.responseBody : ''}`),
    retryAfter(call?.responseHeaders, call?.responseBody),
  );
}
