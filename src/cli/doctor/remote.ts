import { limits } from '../../base/limits.ts';
import { plural, printable } from '../../base/text.ts';
import { within } from '../../base/wait.ts';
import { Probe } from '../../daemon/probe.ts';
import type { Protocol } from '../../transports/channel.ts';
import { WrongProtocolError } from '../../transports/iroh/dial.ts';
import { dial, type Remote } from '../dial.ts';
import { field, print, printJson } from '../terminal.ts';
import type { DoctorFlags } from './machine.ts';

async function dialEither(address: string, { relay }: DoctorFlags): Promise<{ remote: Remote; protocols: Protocol[] }> {
  const settings = { relay, maxMessage: limits.message.size };
  try {
    const remote = await dial('mcp', address, settings);
    return { remote, protocols: remote.channel.networkPath?.().path === 'local' ? ['mcp', 'acp'] : ['mcp'] };
  } catch (error) {
    if (!(error instanceof WrongProtocolError)) throw error;
    return { remote: await dial('acp', address, settings), protocols: ['acp'] };
  }
}

export async function examineBridge(address: string, flags: DoctorFlags): Promise<void> {
  const { remote, protocols } = await dialEither(address, flags);
  const { channel } = remote;
  try {
    const offer = await new Probe(channel).identify(protocols).catch(async (error) => {
      const ending = await within(limits.session.settle, channel.ended);
      throw ending ? remote.explain(ending) : error;
    });
    const path = channel.networkPath?.();
    if (flags.json) return printJson({ ...path, ...offer });
    print(
      field('Path', `${path?.path}, ${path?.rttMs} ms round trip`),
      field(offer.tools ? 'Server' : 'Agent', printable(`${offer.name ?? 'unnamed'}`)),
      ...(offer.tools
        ? [field('Tools', printable(`${plural(offer.tools.length, 'tool')}: ${offer.tools.join(', ')}`))]
        : []),
    );
  } finally {
    await channel.close({ kind: 'done', reason: 'the check is over' }, AbortSignal.abort());
  }
}
