import { printable } from '../../base/text.ts';
import { type Finding, runCheck } from '../doctor/finding.ts';
import type { DoctorFlags } from '../doctor/machine.ts';
import { paint, print, printJson, type Style } from '../terminal.ts';

const STYLES: Record<Finding['result'], Style> = { ok: 'green', note: 'yellow', failed: 'red' };

export async function doctor(address: string, flags: DoctorFlags): Promise<void> {
  if (address) return (await import('../doctor/remote.ts')).examineBridge(address, flags);
  const [{ machineChecks }, { serverChecks }] = await Promise.all([
    import('../doctor/machine.ts'),
    import('../doctor/servers.ts'),
  ]);
  const checks = { ...machineChecks(flags), ...(await serverChecks(flags.online)) };
  const findings = await Promise.all(Object.entries(checks).map(([name, check]) => runCheck(name, check)));
  const width = Math.max(...findings.map(({ check }) => check.length));
  if (flags.json) printJson(findings);
  else
    print(
      ...findings.map(
        ({ check, result, detail }) =>
          `${paint(STYLES[result], result.padEnd(6))}  ${printable(`${check.padEnd(width)}  ${detail}`)}`,
      ),
    );
  if (findings.some(({ result }) => result === 'failed')) process.exitCode = 1;
}
