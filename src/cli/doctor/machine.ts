import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fetchDeviceList } from '../../account/backend.ts';
import { readCredential } from '../../account/credential.ts';
import { countAppDevices, describeAccountTrust } from '../../account/explain.ts';
import { listModels } from '../../acp-serve/models/list.ts';
import { chooseModel, requireComplete } from '../../acp-serve/models/settings.ts';
import { readLedger } from '../../allowlist/ledger.ts';
import { allowlist, revokedList } from '../../allowlist/list-file.ts';
import { readKnocks } from '../../allowlist/pending.ts';
import { UserError } from '../../base/errors.ts';
import { plural, shellWords } from '../../base/text.ts';
import { probeBubblewrap } from '../../child/sandbox/bubblewrap.ts';
import { runningBridges } from '../../daemon/control.ts';
import { readConfig } from '../../state/config.ts';
import { withLock } from '../../state/lock.ts';
import { stateFolder, statePath } from '../../state/paths.ts';
import { iroh } from '../../tickets/binding.ts';
import { ownNodeIds } from '../../tickets/identity.ts';
import type { Relay } from '../../transports/iroh/endpoint.ts';
import type { Check } from './finding.ts';
import { checkRelay } from './relay.ts';

export interface DoctorFlags {
  relay: Relay;
  online?: boolean;
  json?: boolean;
}

function openToOthers(): string[] {
  const folders = [stateFolder(), statePath('iroh')].filter(existsSync);
  const paths = [stateFolder(), ...folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))];
  return process.platform === 'win32'
    ? []
    : paths.filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
}

const checkState: Check = async () => {
  await withLock('doctor', ownNodeIds);
  readLedger();
  readKnocks();
  const [open] = openToOthers();
  if (open) {
    throw new UserError(
      `Other users have access to ${open}.`,
      `Run: ${shellWords(['chmod', '-R', 'go-rwx', stateFolder()])}`,
    );
  }
  const [problem] = [...allowlist.reload(), ...revokedList.reload()];
  if (problem) throw new UserError(`${problem}.`, 'Correct or remove that line.');
  return `${stateFolder()} is private and writable.`;
};

const checkAccount: Check = async () => {
  for (const { name, account } of await runningBridges()) {
    if (account && ['revoked', 'full', 'rejected', 'outdated'].includes(account.state)) {
      throw new UserError(`Bridge "${name}":`, account.detail);
    }
  }
  const credential = readCredential();
  if (!credential) return { note: 'Not signed in. `thunderbolt login` admits the devices that your account lists.' };
  const list = await fetchDeviceList(credential);
  const count = countAppDevices(list);
  if (count === 0) return { note: `Signed in at ${credential.backend}. ${describeAccountTrust(list)}` };
  return `Signed in at ${credential.backend}, with ${plural(count, 'device')}.`;
};

async function checkModel(online = false): ReturnType<Check> {
  const config = readConfig();
  const choice = chooseModel({}, config);
  if (!choice.key && !config.provider) {
    return { note: 'No key. The built-in agent needs one: run `thunderbolt config`.' };
  }
  const { providerName, model, key } = requireComplete(choice);
  if (online) await listModels(choice);
  return `${model} from ${providerName}${key ? `, with the key from ${key.source}${online ? '' : ' (--online tries it)'}` : ''}.`;
}

const checkSandbox: Check = async () => {
  const bubblewrap = probeBubblewrap();
  if ('path' in bubblewrap) return `${bubblewrap.path} works.`;
  if (process.platform !== 'linux') return { note: `${bubblewrap.problem} Servers of the hub need --no-sandbox here.` };
  throw new UserError(bubblewrap.problem, `${bubblewrap.remedy}.`);
};

export function machineChecks({ relay, online }: DoctorFlags): Record<string, Check> {
  return {
    binding: async () => iroh() && `iroh loads on ${process.platform}-${process.arch}.`,
    state: checkState,
    relay: () => checkRelay(relay),
    account: checkAccount,
    model: () => checkModel(online),
    sandbox: checkSandbox,
  };
}
