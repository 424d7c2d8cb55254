// Tells which parts of a script's options are secrets, so that no message shows them.
const SECRET_WORDS = 'pass(?:word|wd|phrase)?\\b|pwd|secret|token|credentials?|authorization|api.?key|user.info';
const SECRET_NAME = new RegExp(`${SECRET_WORDS}|jaas`, 'i');
/** Such as `ssl.key`, but also `partition.key`. */
const KEY_NAME = /[._-]key$/i;
const SECRET_OPTION = new RegExp(`((?:${SECRET_WORDS}|jaas\\.config|[._-]key)'\\s*=?\\s*')((?:[^']|'')*)`, 'gi');
/** In a URL, or in a connection string such as `host=db password=x`. */
const INLINE_PASSWORD = /(?<=:\/\/[^\s/:@']*:)[^\s/']+(?=@)|(?<=(?:password|pwd)=)[^\s;&']+/gi;

export const HIDDEN = '***';

/** Whether an option or a variable of this name holds a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** For where hiding too much does no harm. */
export function maybeSecretName(name: string): boolean {
  return isSecretName(name) || KEY_NAME.test(name);
}

export function passwordsIn(text: string): string[] {
  return text.match(INLINE_PASSWORD) ?? [];
}

/** The result is the same whatever the passwords are. */
export function withoutPasswords(text: string): string {
  return text.replace(INLINE_PASSWORD, HIDDEN);
}

/** Keeps every offset and line end where it was. */
export function maskScript(script: string): string {
  const mask = (secret: string): string => secret.replace(/[^\r\n]/g, '*');
  return script
    .replace(SECRET_OPTION, (_, name: string, value: string) => name + mask(value))
    .replace(INLINE_PASSWORD, mask);
}
