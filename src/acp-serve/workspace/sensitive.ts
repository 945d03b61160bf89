const SECRET_NAME =
  /^(?:\.env.*|.+\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)|id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|\.(?:ssh|aws|azure|gnupg|kube|docker|npmrc|pypirc|netrc|pgpass|git-credentials|dev\.vars)|\.?(?:credentials|secrets?)\.(?:json|ya?ml|toml))$/is;
const PRIVATE_KEY = /^\s*(?:-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File)|^\s*\{\s*"type": "service_account"/;

/** Enough of a file's start to tell whether it is a private key. */
export const KEY_SIGNATURE_LENGTH = 128;

const segments = (path: string): string[] => path.split(/[\\/]/);

/** Whether a path within the workspace usually holds secrets. Git's config does, in the URLs of remotes. */
export function isSecretPath(path: string): boolean {
  return segments(path).some((name) => SECRET_NAME.test(name)) || (isGitPath(path) && /[\\/]config$/i.test(path));
}

export function isPrivateKey(bytes: Buffer): boolean {
  return PRIVATE_KEY.test(bytes.toString('utf8', 0, KEY_SIGNATURE_LENGTH));
}

/** Whether the path goes through `.git`, in any spelling that macOS or Windows accepts for it. */
export function isGitPath(path: string): boolean {
  return segments(path).some((name) => /^(?:\.git|git~1)[. ]*(?::.*)?$/is.test(name.replace(/\p{Cf}/gu, '')));
}
