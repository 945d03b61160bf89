import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, Running, scratchFolder } from '../support/machine.ts';

// No image is built. The Dockerfile's steps run in a scratch folder, as root, with `nobody` for the image's user.

const NOBODY = 65534;

function followDockerfile(scratch: string) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_|^NODE_ENV$/.test(name)));
  const image = { env, cwd: scratch, user: 'root', commands: {} as Record<string, string[]> };
  const steps = readFileSync(join(ROOT, 'Dockerfile'), 'utf8').replace(
    /(?<=[ =])\/(?=build|opt|state|workspace)/g,
    `${scratch}/`,
  );
  for (const [, step, rest] of steps.matchAll(/^([A-Z]+) (.*)/gm)) {
    if (step === 'WORKDIR') {
      image.cwd = rest;
      mkdirSync(rest, { recursive: true });
    } else if (step === 'COPY') {
      const sources = rest.replace(/^--from=\S+ /, '').split(' ');
      const target = sources.pop();
      for (const source of sources) {
        cpSync(resolve(ROOT, source), resolve(image.cwd, target, target.endsWith('/') ? basename(source) : ''), {
          recursive: true,
          verbatimSymlinks: true,
        });
      }
    } else if (step === 'RUN') {
      // Packages are only looked up, so that the machine stays as it is.
      const script = rest
        .replace(/.*(apt-get install)(.*?) &&.*/, '$1 --simulate$2')
        .replace('-o node -g node', `-o ${NOBODY} -g ${NOBODY}`);
      execFileSync('sh', ['-c', script], { cwd: image.cwd, env, stdio: 'pipe' });
    } else if (step === 'ENV') {
      for (const [name, value] of rest.split(' ').map((pair) => pair.split('='))) {
        env[name] = value.replace('$PATH', env.PATH);
      }
    } else if (step === 'USER') image.user = rest;
    else if (rest.endsWith(']')) image.commands[step] = JSON.parse(rest.slice(rest.indexOf('[')));
  }
  return image;
}

test("the Dockerfile's steps give a bridge that runs unprivileged, reports its health and stops on SIGTERM", async () => {
  const scratch = scratchFolder();
  chmodSync(scratch, 0o755);
  const { env, cwd, user, commands } = followDockerfile(scratch);
  const asUser = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  const options = { cwd, env: { ...env, HOME: '/nonexistent', THUNDERBOLT_IROH_RELAY_URL: 'off' } };
  const health = async () => (await new Running([...asUser, ...commands.HEALTHCHECK], options).exited).code;
  expect([user, await health()]).toEqual(['node', 1]);
  const container = new Running(
    [join(ROOT, 'scripts/offline'), ...asUser, ...commands.ENTRYPOINT, ...commands.CMD],
    options,
  );
  await container.stdout.find((line) => line.includes('Ticket'));
  expect([await health(), statSync(join(scratch, 'state/iroh/identity-mcp')).uid]).toEqual([0, NOBODY]);
  expect([(await container.stop()).code, await health()]).toEqual([0, 1]);
});
