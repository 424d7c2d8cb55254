import { percentEncode } from '../../types/bytes.js';
import { STRING } from '../../types/data-type.js';
import { fail } from '../fault.js';
import { define, definePrepared, fromText, type SqlFunction } from './definition.js';
import { optional, text } from './parameters.js';

/** The parts are cut out as they are written, where the `URL` class would normalise them. */
const URL_PARTS =
  /^(?<PROTOCOL>[a-z][a-z\d+.-]*):(?:\/\/(?<AUTHORITY>(?:(?<USERINFO>[^/?#]*)@)?(?<HOST>\[[^\]/]*\]|[^:/?#]*)[^/?#]*))?(?<FILE>(?<PATH>[^?#]*)(?:\?(?<QUERY>[^#]*))?)(?:#(?<REF>.*))?$/is;

const PART_NAMES = ['PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'FILE', 'PATH', 'QUERY', 'REF'];

function partNamed(name: string): string {
  return (
    PART_NAMES.find((part) => part === name.toUpperCase()) ?? fail(`the part must be one of ${PART_NAMES.join(', ')}`)
  );
}

function parseUrl(url: string, part: string, key: string | undefined): string | null {
  const found = URL_PARTS.exec(url.trim())?.groups?.[part];
  if (found === undefined) return null;
  if (key === undefined) return part === 'PROTOCOL' ? found.toLowerCase() : found;
  const pair = part === 'QUERY' ? found.split('&').find((candidate) => candidate.startsWith(`${key}=`)) : undefined;
  return pair?.slice(key.length + 1) ?? null;
}

export const URL_FUNCTIONS: readonly SqlFunction[] = [
  definePrepared('PARSE_URL(url, part[, key])', [text, text, optional(text)], STRING, ({ args }) => {
    const partOf = fromText(args[1], partNamed);
    return (url, part, key) => parseUrl(url, partOf(part), key);
  }),
  define('URL_ENCODE(string)', [text], STRING, (string) =>
    string.replace(/[^\w.* -]+/g, percentEncode).replaceAll(' ', '+'),
  ),
  define('URL_DECODE(string)', [text], STRING, (string) => {
    if (/%(?![\da-f]{2})/i.test(string)) return null;
    return string
      .replaceAll('+', ' ')
      .replace(/(?:%..)+/g, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
  }),
];
