import type { StoreInfo } from '../../inspect/queries/forms.js';
import { type Data, parseData } from './data.js';
import { type Params, searchOf } from './params.js';

/** An answer other than 200, or with the status 0 none at all. */
export class Refusal extends Error {
  readonly status: number;
  readonly reason: string | undefined;

  constructor(status: number, message: string, reason?: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }

  get isPassing(): boolean {
    return this.status === 0 || this.reason === 'not-ready';
  }
}

export function refusalOf(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(500, `the answer cannot be read: ${String(error)}`);
}

const TOKEN_ITEM = 'asof.token';
let token: string | undefined;
try {
  token = sessionStorage.getItem(TOKEN_ITEM) ?? undefined;
} catch {
  // The browser forbids storage, so the token is asked for after each reload.
}

export function hasToken(): boolean {
  return token !== undefined;
}

export function setToken(given: string): void {
  token = given;
  try {
    sessionStorage.setItem(TOKEN_ITEM, given);
  } catch {
    // As above.
  }
}

/** Paths are relative, so that the console works under a proxy's prefix. */
async function getText(path: string, params: Params, signal?: AbortSignal): Promise<string> {
  const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
  let response: Response;
  let text: string;
  try {
    response = await fetch(path + searchOf(params), { headers, signal });
    text = await response.text();
  } catch {
    throw new Refusal(0, 'the server does not answer');
  }
  if (response.ok) return text;
  // What is not JSON comes from a proxy.
  if (!response.headers.get('content-type')?.startsWith('application/json'))
    throw new Refusal(response.status >= 500 ? 0 : response.status, `the server answers ${response.status}`);
  const { error, reason } = JSON.parse(text) as { error: string; reason?: string };
  throw new Refusal(response.status, error, reason);
}

/** For answers whose numbers all fit a float. */
export async function getJson<T>(path: string, params: Params = {}, signal?: AbortSignal): Promise<T> {
  return JSON.parse(await getText(path, params, signal)) as T;
}

export async function getData(path: string, params: Params, signal?: AbortSignal): Promise<Data> {
  return parseData(await getText(path, params, signal));
}

export async function getStores(): Promise<StoreInfo[]> {
  return (await getJson<{ stores: StoreInfo[] }>('stores')).stores;
}

export function storePath(store: string, ...rest: string[]): string {
  const parts = [store, ...rest];
  const dots = parts.find((part) => part === '.' || part === '..');
  if (dots !== undefined)
    throw new Refusal(400, `a browser cannot put \`${dots}\` in a path; ask with curl --path-as-is`);
  return `stores/${parts.map(encodeURIComponent).join('/')}`;
}
