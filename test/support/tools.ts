import { spawnSync } from 'node:child_process';

/** Whether a program works here. Its tests are skipped with a notice if not, except where every tool is required. */
export function has(program: string, ...args: string[]) {
  if (spawnSync(program, args.length > 0 ? args : ['--version']).status === 0) return true;
  if (process.env.THUNDERBOLT_TEST_REQUIRE_TOOLS) throw new Error(`${program} is required, but does not work here.`);
  console.warn(`Skipping the tests that need ${program}.`);
  return false;
}
