import { isWithin, realPath } from '../../base/paths.ts';

export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/opt', '/nix/store'];
export const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** What programs need of /etc for users, names, time and TLS. The rest can hold passwords and keys. */
// biome-ignore format: one purpose a row
export const SYSTEM_SETTINGS = [
  'passwd', 'group', 'os-release', 'alternatives', 'ld.so.cache', 'ld.so.conf', 'ld.so.conf.d', 'fonts', 'mime.types',
  'resolv.conf', 'hosts', 'nsswitch.conf', 'host.conf', 'gai.conf', 'services', 'protocols', 'localtime', 'timezone',
  'ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf', 'ca-certificates', 'crypto-policies', 'pki/ca-trust', 'pki/tls/certs', 'pki/tls/cert.pem',
].map((name) => `/etc/${name}`);

/** These lead to the host's processes, devices and sockets, so nothing in them can be granted. */
export const NEVER_SHARED = ['/proc', '/dev', '/sys', '/run'];

export const realHome = (): string => realPath('~');

/** Whether every sandbox sees the path anyway. */
export function isSystemPath(path: string): boolean {
  const isInHome = realHome() !== '/' && isWithin(realHome(), path);
  return !isInHome && SYSTEM_FOLDERS.some((folder) => isWithin(folder, path));
}
