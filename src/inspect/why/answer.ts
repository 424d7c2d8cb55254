import type { MissReason } from '../../state/versions/miss-reasons.js';

/** An event, as a person types it. */
export interface Question {
  /** A table or view that is joined, or the alias of a join. */
  readonly dimension: string;
  readonly alias?: string;
  readonly key?: string;
  readonly at?: string;
  /** Its other values, by column, for conditions that read them. */
  readonly event?: ReadonlyMap<string, string>;
  /** How many versions to list, around the moment. By default all. */
  readonly limit?: number;
}

/** An answer in words. Its strings hold users' data as it is. */
export interface Explanation {
  readonly table: string;
  readonly alias: string;
  /** What was asked. */
  readonly title: string;
  /** What the join takes. */
  readonly rule: string;
  /** The lines of a drawing of the versions around the moment. */
  readonly timeline: readonly string[];
  readonly verdict: string;
  /** The cause, and what would change it. */
  readonly advice: readonly string[];
  /** What the verdict does not take into account. */
  readonly warnings: readonly string[];
  /** Of the key, listed or not. */
  readonly versionCount: number;
}

export interface Answer {
  /** The JSON of `match`, `reason` and `versions`. It stays text, so that no number passes through a float. */
  readonly result: string;
  readonly explanation: Explanation;
}

export function resultJson(match: string | undefined, reason: MissReason | undefined, versions: string[]): string {
  return `{"match":${match ?? 'null'},"reason":${JSON.stringify(reason ?? null)},"versions":[${versions.join(',')}]}`;
}

/** Within the explanation every quotation mark of the data is escaped, so this cannot occur after its own place. */
const LAST_MEMBER = ',"explanation":';

export function answerJson({ result, explanation }: Answer): string {
  return `${result.slice(0, -1)}${LAST_MEMBER}${JSON.stringify(explanation)}}`;
}

/** Undefined if the text is not from `answerJson`. */
export function parseAnswer(text: string): Answer | undefined {
  const at = text.lastIndexOf(LAST_MEMBER);
  if (at < 0 || !text.startsWith('{"match":')) return undefined;
  const explanation = JSON.parse(text.slice(at + LAST_MEMBER.length, -1)) as Explanation;
  return { result: `${text.slice(0, at)}}`, explanation };
}
