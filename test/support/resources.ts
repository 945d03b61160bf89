import { readdirSync, readFileSync } from 'node:fs';

/** What a Linux process holds. Memory is in megabytes. */
export function resourcesOf(pid: number) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const megabytes = (name: string) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1]) / 1000;
  const children = readdirSync('/proc').filter((name) => {
    try {
      return readFileSync(`/proc/${name}/status`, 'utf8').includes(`\nPPid:\t${pid}\n`);
    } catch {
      return false;
    }
  });
  return {
    children: children.length,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    memory: megabytes('VmRSS'),
    peak: megabytes('VmHWM'),
  };
}
