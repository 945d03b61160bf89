import { text } from 'node:stream/consumers';
import { UserError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { changeAddresses, readAddresses } from '../../state/addresses.ts';
import { BRIDGE_NAME_RULE, tryParseBridgeName } from '../../tickets/bridge-name.ts';
import type { Protocol } from '../../transports/channel.ts';
import { describeAddress, listNames, readAddress } from '../address.ts';
import { print, table } from '../terminal.ts';

/** The error does not quote the text: with the arguments swapped, it is a URL with its token. */
function readName(given: string): string {
  const name = tryParseBridgeName(given);
  if (name === undefined) throw new UserError('That cannot be the name of an address.', BRIDGE_NAME_RULE);
  return name;
}

async function addressFromStdin(): Promise<string> {
  if (!process.stdin.isTTY) return text(process.stdin);
  const [{ password }, { answerTo }] = await Promise.all([import('@clack/prompts'), import('../prompts.ts')]);
  return (await answerTo(password({ message: "The bridge's ticket, node id or URL" }))) ?? '';
}

export async function saveAddress(protocol: Protocol, givenName: string, given: string): Promise<void> {
  const name = readName(givenName);
  const pasted = given === '-' ? await addressFromStdin() : given;
  if (pasted.trim() === '') {
    throw new UserError('There is no address to save.', 'Give it after the name, or give "-" and put it on stdin.');
  }
  const address = await readAddress(pasted);
  const target = describeAddress(address);
  const before = await changeAddresses((saved) => {
    // One host often has both kinds of bridge, and naming the second must not break what uses the first.
    if (saved.some((entry) => entry.name === name && entry.protocol !== protocol)) {
      throw new UserError(
        `"${name}" is the name of a bridge that does not speak ${protocol.toUpperCase()}.`,
        `Choose another name, or free this one with --forget ${name}.`,
      );
    }
    return [...saved.filter((entry) => entry.name !== name), { name, protocol, address: address.text }];
  });
  const isReplaced = before.some((entry) => entry.name === name && entry.address !== address.text);
  print(
    `Saved ${target} as "${name}"${isReplaced ? ', in place of its earlier address' : ''}.`,
    `Use it with: thunderbolt ${protocol} connect ${name}`,
  );
}

export async function forgetAddress(givenName: string): Promise<void> {
  const name = readName(givenName);
  await changeAddresses((saved) => {
    const others = saved.filter((entry) => entry.name !== name);
    if (others.length === saved.length) throw new UserError(`"${name}" is not a saved name.`, listNames(saved));
    return others;
  });
  print(`Forgot "${name}".`);
}

export async function listAddresses(): Promise<void> {
  const rows = await Promise.all(
    readAddresses().map(async ({ name, protocol, address }) =>
      [name, protocol, describeAddress(await readAddress(address))].map(printable),
    ),
  );
  print(rows.length > 0 ? table(['NAME', 'PROTOCOL', 'ADDRESS'], rows) : listNames([]));
}
