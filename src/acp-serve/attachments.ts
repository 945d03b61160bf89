import { unescape as percentDecode } from 'node:querystring';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import { errorMessage, UserError } from '../base/errors.ts';
import { formatSize } from '../base/units.ts';
import type { PromptPart } from './conversation/records.ts';
import { limits } from './limits.ts';

const IMAGE_SIGNATURES: Record<string, RegExp> = {
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
};

/** The image's media type, judged by its content, because providers refuse an image whose stated type is wrong. */
export function imageType(bytes: Buffer): string | undefined {
  const head = bytes.toString('latin1', 0, 12);
  return Object.keys(IMAGE_SIGNATURES).find((type) => IMAGE_SIGNATURES[type]?.test(head));
}

async function readPdf(bytes: Buffer): Promise<string> {
  const { extractText, getDocumentProxy } = await import('unpdf');
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  try {
    return (await extractText(document)).text.join('\n\n');
  } finally {
    await document.loadingTask.destroy();
  }
}

async function readWord(bytes: Buffer): Promise<string> {
  const { default: WordExtractor } = await import('word-extractor');
  const document = await new WordExtractor().extract(bytes);
  const asWritten = { filterUnicode: false };
  const parts = [
    document.getHeaders,
    document.getBody,
    document.getTextboxes,
    document.getFootnotes,
    document.getEndnotes,
  ];
  return parts
    .map((part) => part.call(document, asWritten as never).trim())
    .filter(Boolean)
    .join('\n\n');
}

/** Documents become text here, which every model can read. */
async function fromBlob(name: string, mimeType: string, base64: string, takesPdf: boolean): Promise<PromptPart> {
  const bytes = Buffer.from(base64, 'base64');
  const refuse = (why: string): never => {
    throw new UserError(
      `The attachment "${name}" ${why}.`,
      'Nothing was sent. Attach text, an image, a PDF or a Word file.',
    );
  };
  const unreadable = (error: unknown): never => refuse(`cannot be read (${errorMessage(error)})`);
  if (bytes.length > limits.attachment) refuse(`is over ${formatSize(limits.attachment)}`);

  const media = (mediaType: string): PromptPart => ({ type: 'media', name, mediaType, data: bytes.toString('base64') });
  const image = imageType(bytes);
  if (image) return media(image);
  if (mimeType === 'application/pdf' || /\.pdf$/i.test(name)) {
    const text = await readPdf(bytes).catch(unreadable);
    if (text.trim()) return { type: 'document', name, text };
    return takesPdf ? media('application/pdf') : refuse('is a scan with no text, which this provider cannot read');
  }
  if (/msword|wordprocessingml/.test(mimeType) || /\.docx?$/i.test(name)) {
    return { type: 'document', name, text: await readWord(bytes).catch(unreadable) };
  }
  if (bytes.includes(0)) refuse(`is of a type that cannot be read (${mimeType || 'unknown'}, or UTF-16 text)`);
  return { type: 'document', name, text: new TextDecoder().decode(bytes) };
}

async function toPart(block: ContentBlock, takesPdf: boolean): Promise<PromptPart> {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
      return fromBlob('image', block.mimeType, block.data, takesPdf);
    case 'resource_link':
      // A link is not read here. The model must use a tool for that, which checks the path.
      return { type: 'text', text: `[${block.name}](${block.uri})` };
    case 'resource': {
      const { resource } = block;
      const name = percentDecode(resource.uri.replace(/^attachment:\/\/[^/]*\/|^file:\/\//, ''));
      if ('text' in resource) return { type: 'document', name, text: resource.text };
      return fromBlob(name, resource.mimeType ?? '', resource.blob, takesPdf);
    }
    default:
      throw new UserError(`This agent takes no ${block.type}.`, 'Send text instead.');
  }
}

export async function readPrompt(blocks: readonly ContentBlock[], takesPdf: boolean): Promise<PromptPart[]> {
  const parts = await Promise.all(blocks.map((block) => toPart(block, takesPdf)));
  const filled = parts.filter((part) => part.type !== 'text' || part.text.trim());
  if (filled.length === 0) throw new UserError('The message is empty.', 'Write something first.');
  return filled;
}
