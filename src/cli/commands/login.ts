import { configuredBackend, deleteSignIn, saveSignIn } from '../../account/credential.ts';
import { awaitToken, requestGrant } from '../../account/sign-in.ts';
import { printable } from '../../base/text.ts';
import { catchUpWithAccount } from '../catch-up.ts';
import { note, paint, print, printJson, qrCode } from '../terminal.ts';

function noteOverride(): void {
  if (process.env.THUNDERBOLT_TOKEN?.trim()) {
    note('THUNDERBOLT_TOKEN is set. A bridge started with it uses that token instead.');
  }
}

export async function login({ json }: { json?: boolean }): Promise<void> {
  const backend = configuredBackend();
  const grant = await requestGrant(backend);
  const { link, userCode } = grant;
  if (json) printJson({ event: 'code', link, userCode });
  else
    print(
      `Open ${paint('cyan', printable(link))}`,
      `and confirm the code ${paint('bold', printable(userCode))}`,
      '',
      ...(await qrCode(link)),
    );
  const token = await awaitToken(backend, grant);
  await catchUpWithAccount();
  await saveSignIn(token, backend);
  if (json) printJson({ event: 'signed-in', backend });
  else print("Signed in. iroh bridges on this machine now admit your account's devices.");
  noteOverride();
}

export async function logout(): Promise<void> {
  await catchUpWithAccount();
  print(deleteSignIn() ? 'Signed out. Devices allowed by hand stay allowed.' : 'This machine was not signed in.');
  noteOverride();
}
