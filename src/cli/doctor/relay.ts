import { isIP } from 'node:net';
import { connect, rootCertificates } from 'node:tls';
import { UserError } from '../../base/errors.ts';
import { limits } from '../../base/limits.ts';
import { within } from '../../base/wait.ts';
import { iroh } from '../../tickets/binding.ts';
import { bindEndpoint, closeEndpoint, type Relay } from '../../transports/iroh/endpoint.ts';
import type { Check } from './finding.ts';

// The binding does not say why a relay is out of reach. It trusts only its built-in roots and uses no proxy, so a
// handshake of our own under the same rules shows the likely cause.

const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'ALL_PROXY', 'all_proxy'];

/** Why the public roots reject the server's certificate. Undefined if they accept it, or if no handshake happens. */
async function certificateProblem({ protocol, hostname, port }: URL): Promise<string | undefined> {
  if (protocol !== 'https:') return undefined;
  const host = hostname.replace(/^\[|\]$/g, '');
  const socket = connect({
    host,
    port: Number(port || 443),
    servername: isIP(host) ? undefined : host,
    // Naming the roots leaves out NODE_EXTRA_CA_CERTS, which the binding does not read.
    ca: [...rootCertificates],
    // The verdict is read below, and nothing is sent.
    rejectUnauthorized: false,
  });
  const verdict = new Promise<string | undefined>((resolve) => {
    socket.on('secureConnect', () => resolve(socket.authorized ? undefined : `${socket.authorizationError}`));
    socket.on('error', () => resolve(undefined));
  });
  return within(limits.doctor.relay, verdict).finally(() => socket.destroy());
}

async function explainSilence(relay: 'n0' | URL): Promise<UserError> {
  const [url] = relay === 'n0' ? iroh().RelayMode.defaultMode().relayMap().urls() : [relay.href];
  const probed = new URL(`${url}`);
  const silence = relay === 'n0' ? 'No public relay answers' : `${relay.href} does not answer`;
  const rejection = await certificateProblem(probed);
  if (rejection) {
    return new UserError(
      `${silence}. The likely cause is the certificate of ${probed.host} (${rejection}): iroh trusts only its built-in public roots, and has no setting for a private CA.`,
      'Give the relay a valid certificate from a public CA, or exempt it from a proxy that inspects TLS.',
    );
  }
  const proxyVariable = PROXY_VARIABLES.find((name) => process.env[name]?.trim());
  if (proxyVariable) {
    return new UserError(
      `${silence}. The likely cause is the proxy: ${proxyVariable} is set, and iroh uses none.`,
      'Let this machine reach the relay directly, or name one that it can reach with --relay.',
    );
  }
  return new UserError(`${silence}.`, 'Check the network and firewall, or name another with --relay.');
}

/** Connects with a throwaway key, so that no running bridge loses its place at the relay. */
export async function checkRelay(relay: Relay): ReturnType<Check> {
  if (relay === 'off') return { note: 'Off, so the app cannot reach a bridge over iroh.' };
  const endpoint = await bindEndpoint({ relay });
  const url = await within(
    limits.doctor.relay,
    endpoint.online().then(() => endpoint.addr().relayUrl()),
  );
  await closeEndpoint(endpoint);
  if (url) return `${url} answers.`;
  throw await explainSilence(relay);
}
