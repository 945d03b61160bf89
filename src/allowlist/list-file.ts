import { decodeText } from '../base/utf8.ts';
import { readBytes, readText, writePrivate } from '../state/files.ts';
import { statePath } from '../state/paths.ts';
import type { NodeId } from '../tickets/node-id.ts';
import { describeProblems, type Grant, grantsOf, type Line, parseAllowlist } from './format.ts';

/** A file with one device a line. */
class ListFile {
  private content: Buffer | undefined;
  private grants = new Map<NodeId, Grant[]>();

  constructor(private readonly name: 'allowlist' | 'revoked') {}

  get path(): string {
    return statePath('iroh', this.name);
  }

  read(): Line[] {
    return parseAllowlist(readText(this.path) ?? '');
  }

  write(lines: readonly Line[]): Promise<void> {
    return writePrivate(this.path, lines.map(({ text }) => `${text}\n`).join(''));
  }

  async remove(nodeIds: readonly NodeId[]): Promise<void> {
    const lines = this.read();
    const kept = lines.filter(({ grant }) => !grant || !nodeIds.includes(grant.nodeId));
    if (kept.length < lines.length) await this.write(kept);
  }

  /** Brings `lookUp` up to date, and gives the file's problems if it has changed. Throws while it is unreadable. */
  reload(): string[] {
    const content = readBytes(this.path) ?? Buffer.alloc(0);
    if (this.content?.equals(content)) return [];
    // The content is remembered only once it has been decoded, so that every call throws until the file is mended.
    const lines = parseAllowlist(decodeText(content, this.path));
    this.content = content;
    this.grants = new Map();
    // A broken line counts as a grant of no bridge. If it were ignored, account trust could admit its device.
    const broken = lines.flatMap(({ about }) => (about ? { nodeId: about, only: [] } : []));
    for (const grant of [...grantsOf(lines), ...broken]) {
      this.grants.set(grant.nodeId, [...this.lookUp(grant.nodeId), grant]);
    }
    return describeProblems(lines).map((problem) => `${this.path}: ${problem}`);
  }

  lookUp(nodeId: NodeId): readonly Grant[] {
    return this.grants.get(nodeId) ?? [];
  }
}

export const allowlist = new ListFile('allowlist');
/** Devices that `iroh revoke` has shut out, whatever their account says. */
export const revokedList = new ListFile('revoked');
