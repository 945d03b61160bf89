import type { Command as Parser } from 'commander';
import { loadServiceVariables } from '../../daemon/service/settings.ts';
import { readBridgeConfig } from '../bridge-config.ts';
import { runBridge } from '../run-bridge.ts';

export function bridge(parsed: Parser, tail: readonly string[]): Promise<void> {
  const isService = loadServiceVariables();
  const { logLevel, json } = parsed.opts();
  return runBridge(readBridgeConfig(parsed, tail), { logLevel, json, isService });
}
