import { NANOS_PER_MS } from './calendar.js';
import { durationOfNanos } from './duration.js';
import { divideExact, multiplyExact } from './exact.js';
import { msOf, type Time, toExact } from './value.js';
import { type AsofError, type Span, scriptError } from './errors.js';
import { didYouMean } from './suggest.js';

export interface OptionEntry {
  readonly name: string;
  readonly value: string;
  /** Those that were filled into the value, by their names. */
  readonly variables?: ReadonlyMap<string, string>;
  readonly nameSpan?: Span;
  readonly valueSpan?: Span;
}

const DURATION_UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ns|nano(second)?s?)$/, 1e-6],
  [/^([uµ]s|micro(second)?s?)$/, 1e-3],
  [/^(|ms|milli(second)?s?)$/, 1],
  [/^(s|sec(ond)?s?)$/, 1000],
  [/^(m|min(ute)?s?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

const SIZE_UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(|b|bytes?)$/, 1],
  [/^k(i?b)?$/, 2 ** 10],
  [/^m(i?b)?$/, 2 ** 20],
  [/^g(i?b)?$/, 2 ** 30],
];

function splitQuantity(text: string, units: typeof DURATION_UNITS): [amount: string, unit: number] | undefined {
  const parts = /^(\d+(?:\.\d+)?)\s*([a-zµ]*)$/.exec(text.trim().toLowerCase());
  const unit = parts && units.find(([name]) => name.test(parts[2]));
  return unit ? [parts[1], unit[1]] : undefined;
}

function parseQuantity(text: string, units: typeof DURATION_UNITS): number | undefined {
  const parts = splitQuantity(text, units);
  return parts && Math.round(Number(parts[0]) * parts[1]);
}

/** As `parseDurationMs`, but to the nanosecond. */
export function parseDuration(text: string): Time | undefined {
  const parts = splitQuantity(text, DURATION_UNITS);
  if (parts === undefined) return undefined;
  const [whole, fraction = ''] = parts[0].split('.');
  const scaled = multiplyExact(toExact(BigInt(whole + fraction)), Math.round(parts[1] * NANOS_PER_MS));
  const duration = durationOfNanos(divideExact(scaled, toExact(10n ** BigInt(fraction.length)), 'nearest'));
  return Number.isSafeInteger(msOf(duration)) ? duration : undefined;
}

/** Flink's spelling: `500 ms`, `10s`, `1 h`, `7 days`. A bare number is milliseconds. */
export function parseDurationMs(text: string): number | undefined {
  return parseQuantity(text, DURATION_UNITS);
}

/**
 * The options of a `WITH` clause, or the `SET` keys of a script. It remembers which names were asked for, so that
 * whatever nobody asked for is refused as unknown: ask for every option that you support, on every path.
 */
export class Options {
  readonly #entries: ReadonlyMap<string, OptionEntry>;
  readonly #span: Span | undefined;
  readonly #asked: Set<string>;
  readonly #prefix: string;

  constructor(entries: Iterable<OptionEntry>, span?: Span, asked = new Set<string>(), prefix = '') {
    this.#entries = new Map(Array.from(entries, (entry) => [entry.name, entry]));
    this.#span = span;
    this.#asked = asked;
    this.#prefix = prefix;
  }

  static from(values: Readonly<Record<string, string>>): Options {
    return new Options(Object.entries(values).map(([name, value]) => ({ name, value })));
  }

  /** The options whose names start with `prefix`, by the rest of their names. */
  under(prefix: string): Options {
    return new Options(this.#entries.values(), this.#span, this.#asked, this.#prefix + prefix);
  }

  /** The names that are set, less the prefix. Listing them does not count as asking. */
  names(): string[] {
    return [...this.#entries.keys()]
      .filter((name) => name.startsWith(this.#prefix))
      .map((name) => name.slice(this.#prefix.length));
  }

  /** The values that are set, by the names that `names` gives. This does not count as asking either. */
  toRecord(): Record<string, string> {
    const own = [...this.#entries.values()].filter(({ name }) => name.startsWith(this.#prefix));
    return Object.fromEntries(own.map(({ name, value }) => [name.slice(this.#prefix.length), value]));
  }

  /** The name and the value of each option, and of each variable in one. This does not count as asking. */
  namedValues(): [name: string, value: string][] {
    return [...this.#entries.values()].flatMap(({ name, value, variables = [] }) => [[name, value], ...variables]);
  }

  text(name: string): string | undefined {
    this.#asked.add(this.#prefix + name);
    return this.#entries.get(this.#prefix + name)?.value;
  }

  required(name: string, example: string): string {
    const value = this.text(name);
    if (value !== undefined) return value;
    const fullName = this.#prefix + name;
    throw scriptError(`the option '${fullName}' is missing; add '${fullName}' = '${example}'`, this.#span);
  }

  choice<const T extends string>(name: string, choices: readonly T[]): T | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    const choice = choices.find((candidate) => candidate.toLowerCase() === value.toLowerCase());
    if (choice === undefined) throw this.invalid(name, `cannot be '${value}'${didYouMean(value, choices)}`);
    return choice;
  }

  flag(name: string): boolean | undefined {
    const value = this.choice(name, ['true', 'false']);
    return value === undefined ? undefined : value === 'true';
  }

  integer(name: string, least = 0): number | undefined {
    return this.#parsed(name, `a whole number, at least ${least}`, (text) =>
      /^-?\d{1,15}$/.test(text) && Number(text) >= least ? Number(text) : undefined,
    );
  }

  durationMs(name: string): number | undefined {
    return this.#parsed(name, "a duration such as '500 ms', '10 s', '1 h' or '7 d'", parseDurationMs);
  }

  sizeBytes(name: string): number | undefined {
    return this.#parsed(name, "a size such as '128 MB'", (text) => parseQuantity(text, SIZE_UNITS));
  }

  /** An error that points at the option's value; `problem` continues the sentence that its name begins. */
  invalid(name: string, problem: string): AsofError {
    const fullName = this.#prefix + name;
    return scriptError(`'${fullName}' ${problem}`, this.#entries.get(fullName)?.valueSpan ?? this.#span);
  }

  refuseUnknown(): void {
    for (const { name, nameSpan } of this.#entries.values()) {
      if (!this.#asked.has(name))
        throw scriptError(`unknown option '${name}'${didYouMean(name, this.#asked)}`, nameSpan);
    }
  }

  #parsed(name: string, expected: string, parse: (text: string) => number | undefined): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const value = parse(text);
    if (value === undefined) throw this.invalid(name, `must be ${expected}, not '${text}'`);
    return value;
  }
}
