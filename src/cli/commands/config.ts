import { text as readAll } from 'node:stream/consumers';
import { requireListed } from '../../acp-serve/models/list.ts';
import { chooseModel, requireComplete } from '../../acp-serve/models/settings.ts';
import type { ModelFlags } from '../../acp-serve/options.ts';
import { UserError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { configPath, readConfig, writeConfig } from '../../state/config.ts';
import { note, print, printJson } from '../terminal.ts';

async function save(flags: ModelFlags): Promise<void> {
  const saved = readConfig();
  // Without the environment, so that only a key that was typed or saved for this address is written.
  const choice = chooseModel(flags, saved, {});
  const { providerName, provider, baseUrl, model, key } = choice;
  // All that may be missing is a key, which can come from a variable later.
  if (!baseUrl || !model || key) requireComplete(choice);
  const usable = chooseModel(flags, saved);
  if (flags.model && (usable.key || !provider.baseUrl)) await requireListed(usable, flags.model.trim());
  writeConfig({
    provider: providerName,
    model,
    apiKey: key?.value,
    baseUrl: baseUrl === provider.baseUrl ? undefined : baseUrl,
  });
  if (saved.apiKey && !key) note('The saved key was for another provider or address, and has been removed.');
}

export async function config({ json, ...flags }: ModelFlags & { json?: boolean }): Promise<void> {
  if (flags.apiKey === '-') flags.apiKey = await readAll(process.stdin);
  if (flags.apiKey?.trim() === '') throw new UserError('The key is empty.', 'Nothing was changed.');
  if (Object.keys(flags).length > 0) await save(flags);
  else if (!json && process.stdin.isTTY && process.stdout.isTTY) {
    const { askForSettings } = await import('../config-questions.ts');
    await save(await askForSettings(readConfig()));
  }
  const { providerName, provider, model = null, baseUrl = null, key } = chooseModel({}, readConfig());
  if (json) {
    return printJson({ provider: providerName, model, baseUrl, keyFrom: key?.source ?? null, file: configPath() });
  }
  const lines = [
    `Provider  ${providerName} at ${baseUrl}`,
    `Model     ${model}`,
    `Key       ${key ? `from ${key.source}` : `none; set ${provider.keyVariable} or pass --api-key`}`,
    `File      ${configPath()}`,
  ];
  print(...lines.map(printable));
}
