import { NodeHtmlMarkdown } from 'node-html-markdown';
import { UserError } from '../../base/errors.ts';

const CHARSET = /charset\s*=\s*["']?([\w.:-]+)/i;
const HEAD = 2048;

function decode(bytes: Buffer, charset: string): string {
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    throw new UserError(`The page is in the unknown character set "${charset}".`, 'Try another source.');
  }
}

/** The body as text in its declared character set, with HTML turned into Markdown. */
export function pageText(bytes: Buffer, contentType: string): string {
  const [type = ''] = contentType.toLowerCase().split(';');
  if (!/^text\/|json|xml|javascript|yaml|^$/.test(type.trim())) {
    throw new UserError(`That URL gives ${type}, which is not text.`, 'Ask the user to attach the file.');
  }
  const isHtml = type.includes('html');
  const tags = isHtml ? bytes.toString('latin1', 0, HEAD).match(/<meta[^>]*>/gi) : undefined;
  const text = decode(bytes, CHARSET.exec([contentType, ...(tags ?? [])].join(' '))?.[1] ?? 'utf-8');
  return isHtml
    ? NodeHtmlMarkdown.translate(text.replace(/^\s*<!doctype[^>]*>/i, ''), { ignore: ['svg', 'noscript'] })
    : text;
}
