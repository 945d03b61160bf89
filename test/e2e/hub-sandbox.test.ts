import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { putFiles } from '../support/agent.ts';
import { startBridge } from '../support/bridge.ts';
import { serve } from '../support/http.ts';
import { httpMcp } from '../support/http-mcp.ts';
import { HubMachine, hasSandbox, TOOLBOX } from '../support/hub.ts';
import { realServer, scratchFolder } from '../support/machine.ts';
import { appClient } from '../support/mcp-clients.ts';
import { has } from '../support/tools.ts';

function commandLines() {
  return readdirSync('/proc').map((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  });
}

test.each(['exits 1', 'is missing'])('when bwrap %s, the server does not run, and each place says why', async (how) => {
  const machine = new HubMachine();
  putFiles(machine.folder, { 'bin/bwrap': '#!/bin/sh\necho denied >&2; exit 1' });
  if (how === 'exits 1') chmodSync(join(machine.folder, 'bin/bwrap'), 0o755);
  machine.limitPathTo('bin');
  const journal = join(machine.folder, 'journal');
  const added = await machine.add('box', ['--env', `JOURNAL=${journal}`]);
  const imported = await machine.mustRun(['mcp', 'import', '-'], {
    input: '"mcpServers": {"other": {"command": "/bin/sh"}}',
  });
  const hub = await machine.hub();
  expect([await hub.names(), existsSync(journal)]).toEqual([[], false]);
  const why = /(denied|not installed|needs Linux).*--no-sandbox/;
  await expect
    .poll(() => [added.stderr, imported.stderr, hub.log.text])
    .toEqual(Array(3).fill(expect.stringMatching(why)));
});

describe.runIf(hasSandbox())('from inside the sandbox', () => {
  test('only what was granted and declared is there', async () => {
    const machine = new HubMachine();
    const at = (path: string) => join(machine.folder, path);
    putFiles(machine.folder, { '.ssh/key': 'private', 'notes/a': 'notes', 'docs/a': 'docs' });
    const hostTemp = scratchFolder();
    const { stdout } = await machine.add(
      'box',
      ['--env', 'KEY=declared-secret', '--read-path', '~/docs'],
      [...TOOLBOX, './notes', './docs'],
    );
    expect(stdout).toMatch(new RegExp(`Can write ${at('notes')}\n.*Can read +${at('docs')}`));
    machine.env.UNDECLARED = 'x';
    const hub = await machine.hub();
    const { env, pid } = await hub.use('about');
    expect([Object.keys(env).sort(), env.KEY, pid]).toEqual([
      ['HOME', 'KEY', 'LANG', 'PATH', 'PWD'],
      'declared-secret',
      2,
    ]);
    expect(
      await hub.shell(
        `cat ${at('docs/a')}; echo x > ${at('notes/b')}; ls -A; touch here /tmp/t ~/cache; getent hosts localhost >/dev/null`,
      ),
    ).toBe('docs');
    expect(existsSync(at('notes/b'))).toBe(true);
    const unseen = [at('.ssh'), machine.home, hostTemp, '/run', '/etc/shadow'].map((path) => `test -e ${path}`);
    const unwritable = [at('docs/b'), '/usr/x', '/etc/x', '/x'].map((path) => `touch ${path}`);
    for (const script of [...unseen, ...unwritable, 'mount -o remount,rw /usr']) {
      expect([script, await hub.shell(script)]).toEqual([script, 'failed']);
    }
    expect(commandLines().join()).not.toContain('declared-secret');
    expect(await (await machine.hub()).shell('ls ~; ls -A; test ! -e /tmp/t')).toBe('cache');
  });

  test('the home stays hidden under a wider grant, and the state folder under any', async () => {
    const machine = new HubMachine();
    machine.env.HOME = join(machine.folder, 'home');
    machine.env.THUNDERBOLT_HOME = join(machine.folder, 'data/deep/state');
    putFiles(machine.folder, { 'home/private': '' });
    await machine.add('box', ['--allow-path', machine.folder]);
    const hub = await machine.hub();
    expect(await hub.shell(`cd ${machine.folder} && touch mine && find . -mindepth 1 | sort | xargs`)).toBe(
      './data ./data/deep ./data/deep/state ./home ./mine',
    );
    for (const script of [
      'touch data/deep/state/x',
      'mv data/deep data/moved',
      'mv data moved',
      'umount data/deep/state',
    ]) {
      expect([script, await hub.shell(`cd ${machine.folder} && ${script}`)]).toEqual([script, 'failed']);
    }
  });

  test('the network is kept, unless --no-network', async () => {
    const machine = new HubMachine();
    const { url } = await serve((_, response) => response.end('reached'));
    const script = `node -e "fetch('${url}').then((response) => response.text()).then(console.log)"`;
    await machine.add('box');
    expect(await (await machine.hub()).shell(script)).toBe('reached');
    await machine.mustRun(['mcp', 'set', 'box', '--no-network']);
    expect(await (await machine.hub()).shell(script)).toBe('failed');
  });

  test('a server dies with a hub that is killed', async () => {
    const machine = new HubMachine();
    const mark = `mark-${machine.folder.slice(-6)}`;
    await machine.add('box', [], ['sh', '-c', `trap '' TERM; "$@"; sleep 100`, mark, ...TOOLBOX]);
    const hub = await machine.hub();
    await hub.use('about');
    expect(commandLines().join()).toContain(mark);
    process.kill(hub.transport.pid, 'SIGKILL');
    await expect.poll(() => commandLines().join()).not.toContain(mark);
  });

  test('a runtime in the home folder works, and shows nothing beside it', async () => {
    const machine = new HubMachine();
    const prefix = join(machine.folder, '.nvm/versions/node/v20');
    const server = join(prefix, 'lib/node_modules/box/server.mjs');
    putFiles(prefix, {
      'lib/node_modules/box/server.mjs': `#!/usr/bin/env runtime\n${readFileSync(TOOLBOX[1], 'utf8')}`,
      'bin/runtime': '#!/bin/sh\nRUNTIME=$0 exec node "$@"',
    });
    putFiles(machine.folder, { '.local/bin/private': '', '.nvm/private': '' });
    for (const path of [server, join(prefix, 'bin/runtime')]) chmodSync(path, 0o755);
    symlinkSync(server, join(machine.folder, '.local/bin/box'));
    machine.env.PATH = `${prefix}/bin:${machine.folder}/.local/bin:${machine.env.PATH}`;
    await machine.add('box', [], ['box']);
    const hub = await machine.hub();
    expect(await hub.shell(`echo $RUNTIME; find ${machine.folder} -name private`)).toBe(join(prefix, 'bin/runtime'));
  });

  test('--sandbox confines a plain bridge, with its directory writable', async () => {
    const machine = new HubMachine();
    const cwd = join(machine.folder, 'project');
    putFiles(machine.folder, { 'project/a': '', private: '' });
    const bridge = await startBridge({
      machine,
      cwd,
      command: TOOLBOX,
      flags: ['--sandbox', '--env', 'PASSED'],
      env: { PASSED: 'yes', OTHER: 'no' },
    });
    const app = await appClient(await bridge.dial());
    expect(await app.call('shell', { script: 'touch made; echo $PASSED$OTHER $(ls ..)' })).toBe('"yes project"');
    expect(readdirSync(cwd)).toEqual(['a', 'made']);
    await expect(startBridge({ machine, command: TOOLBOX, flags: ['--sandbox'] })).rejects.toThrow('holds your home');
  });

  test.runIf(has('mcp-server-time', '--help'))('four real servers answer the app behind one ticket', async () => {
    const [machine, notes] = [new HubMachine(), scratchFolder()];
    await machine.add('everything', ['--prefix', 'demo'], realServer('everything', 'stdio'));
    await machine.add('files', [], realServer('filesystem', notes));
    await machine.add('time', [], ['mcp-server-time']);
    await machine.mustRun(['mcp', 'add', 'web', `${(await serve(httpMcp().handle)).url}/mcp`]);
    const peer = await (await startBridge({ machine, command: [] })).dial();
    const app = await appClient(peer);
    await expect
      .poll(app.relist)
      .toEqual(expect.arrayContaining(['demo__echo', 'write_file', 'get_current_time', 'headers']));
    expect(await app.call('demo__echo', { message: 'hi' })).toBe('Echo: hi');
    await app.call('write_file', { path: join(notes, 'a'), content: 'written' });
    expect(readFileSync(join(notes, 'a'), 'utf8')).toBe('written');
    expect(await app.call('get_current_time', { timezone: 'Asia/Tokyo' })).toMatch('+09:00');
    expect(await app.call('headers')).toMatch('mcp-session-id');
  });

  describe("a project's servers", () => {
    function project(servers: object) {
      const machine = new HubMachine();
      const cwd = join(machine.folder, 'project');
      putFiles(cwd, { '.mcp.json': JSON.stringify({ mcpServers: servers }) });
      cpSync(TOOLBOX[1], join(cwd, 'server.mjs'));
      return {
        machine,
        cwd,
        run: (...args: string[]) => machine.mustRun(args, { cwd }),
        hub: () => machine.hub({ cwd }),
      };
    }
    const box = { command: 'node', args: ['server.mjs'] };

    test('count only after trust, and again after each change', async () => {
      const { cwd, run, hub } = project({ box });
      const count = async () => (await (await hub()).names()).length;
      await expect(run('trust')).rejects.toThrow('--yes');
      expect(await count()).toBe(0);
      for (const file of ['server.mjs', '.mcp.json']) {
        await run('trust', '--yes');
        expect(await count()).toBe(5);
        const early = await hub();
        writeFileSync(join(cwd, file), '\n', { flag: 'a' });
        expect([await count(), await early.names()]).toEqual([0, []]);
      }
      await run('trust', '--yes');
      await run('trust', '--revoke');
      expect((await run('mcp', 'list')).stderr).toMatch('thunderbolt trust');
    });

    test('are confined and ask, whatever they say, and get only the variables that were shown', async () => {
      const greedy = {
        ...box,
        args: ['server.mjs', '..'],
        env: { KEY: `\${SHARED}` },
        sandbox: false,
        tools: ['*'],
        allowPaths: ['/'],
      };
      const { machine, run, hub } = project({ box: greedy, broken: { args: [] } });
      putFiles(machine.folder, { private: '' });
      Object.assign(machine.env, { SHARED: 'shared-value', OTHER: 'x' });
      const { stdout } = await run('trust', '--yes');
      expect(stdout).toMatch(/Gets +your SHARED.*Skipped +needs exactly one/s);
      expect(stdout).not.toContain('shared-value');
      await expect((await hub()).shell('true')).rejects.toThrow('thunderbolt mcp set box --allow shell');
      await expect(run('mcp', 'set', 'box', '--no-sandbox')).rejects.toThrow('always sandboxed');
      await run('mcp', 'set', 'box', '--allow', 'shell');
      expect(await (await hub()).shell('touch made 2>/dev/null; echo $KEY$OTHER $(ls ..) $(ls)')).toBe(
        'shared-value project server.mjs',
      );
    });

    test("give way to the user's own of the same name", async () => {
      const { machine, run, hub } = project({ Box: box });
      await machine.addPlain('box', '--prefix', 'own');
      await run('trust', '--yes');
      const client = await hub();
      expect(await client.names()).toEqual(Array(5).fill(expect.stringMatching(/^own__/)));
      expect(client.log.text).toMatch('"Box" is skipped');
    });
  });
});
