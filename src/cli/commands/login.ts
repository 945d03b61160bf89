import { endSession, fetchDeviceList } from '../../account/backend.ts';
import { backendForLogin, deleteSignIn, readSignIn, saveSignIn } from '../../account/credential.ts';
import { describeAccountTrust } from '../../account/explain.ts';
import { awaitToken, requestGrant } from '../../account/sign-in.ts';
import { UserError } from '../../base/errors.ts';
import { orUserError } from '../../base/or-user-error.ts';
import { printable } from '../../base/text.ts';
import { formatDuration } from '../../base/units.ts';
import { catchUpWithAccount } from '../catch-up.ts';
import { note, paint, print, printJson, qrCode } from '../terminal.ts';

function noteOverride(): void {
  if (process.env.THUNDERBOLT_TOKEN?.trim()) {
    note('THUNDERBOLT_TOKEN is set. A bridge started with it uses that token instead.');
  }
}

export async function login({ url, json }: { url?: string; json?: boolean }): Promise<void> {
  const backend = backendForLogin(url);
  const grant = await requestGrant(backend, (wait) => note(`The backend is busy. Waiting ${formatDuration(wait)}.`));
  const { link, userCode } = grant;
  if (json) printJson({ event: 'code', link, userCode });
  else
    print(
      `Signing in at ${backend}`,
      `Open ${paint('cyan', printable(link))}`,
      `and confirm the code ${paint('bold', printable(userCode))}`,
      '',
      ...(await qrCode(link)),
    );
  const token = await awaitToken(backend, grant);
  await catchUpWithAccount();
  await saveSignIn(token, backend);
  // The grant's routes serve every version and every account, so only the list shows what the sign-in is good for.
  const list = await orUserError(() => fetchDeviceList({ kind: 'sign-in', token, backend }));
  const detail =
    list instanceof UserError ? `The account admits no device for now. ${list.message}` : describeAccountTrust(list);
  if (json) printJson({ event: 'signed-in', backend, detail });
  else print('Signed in.', printable(detail));
  noteOverride();
}

export async function logout(): Promise<void> {
  await catchUpWithAccount();
  const signIn = await orUserError(readSignIn);
  // The file goes first, so that this machine is signed out even if the wait for the backend is interrupted.
  deleteSignIn();
  if (signIn) {
    const failure = signIn instanceof UserError ? signIn : await orUserError(() => endSession(signIn));
    print(
      `Signed out ${failure ? 'on this machine' : 'here and on the backend'}. Devices allowed by hand stay allowed.`,
    );
    if (failure)
      note(`warning: The session on the backend was not ended, and lasts until it expires. ${failure.problem}`);
  } else print('This machine was not signed in.');
  noteOverride();
}
