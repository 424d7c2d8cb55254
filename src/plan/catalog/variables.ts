import type { FillVariables } from '../../sql/cursor.js';
import { AsofError, type SourceText, type Span, scriptError } from '../../types/errors.js';
import type { OptionEntry } from '../../types/options.js';
import { maybeSecretName } from '../../types/secrets.js';
import { didYouMean } from '../../types/suggest.js';

const VARIABLE = /\$\$\{|\$\{([^{}]+)\}/g;

/** A variable in a string literal, which starts at `start` in its script. */
interface Use {
  readonly name: string;
  readonly value: string;
  readonly start: number;
}

/** Fills in `${NAME}`. `$${` stands for a plain `${`. */
export class Variables {
  readonly #given: ReadonlyMap<string, string>;
  readonly #used = new Set<string>();
  readonly #inLiterals = new WeakMap<SourceText, Use[]>();
  /** What to show in place of each secret value. */
  readonly #secrets = new Map<string, string>();

  constructor(given: ReadonlyMap<string, string> = new Map()) {
    this.#given = given;
  }

  /** In an option's value, from the given variables and then the environment. */
  expand(entry: OptionEntry, isRequired = true): OptionEntry {
    const filled = new Map<string, string>();
    const value = this.#replace(entry.value, (name, written) => {
      const found = this.#given.get(name) ?? (Object.hasOwn(process.env, name) ? process.env[name] : undefined);
      if (found === undefined) {
        if (!isRequired) return written;
        throw undefinedVariable(name, ' or set it in the environment', entry.valueSpan);
      }
      if (found !== '' && (maybeSecretName(name) || maybeSecretName(entry.name))) this.#secrets.set(found, written);
      filled.set(name, found);
      return found;
    });
    return { ...entry, value, variables: filled };
  }

  /** In a string literal. Not from the environment, whose secrets a query could then print. */
  readonly fill: FillVariables = (text, span) =>
    this.#replace(text, (name) => {
      const found = this.#given.get(name);
      if (found === undefined) throw undefinedVariable(name, '', span);
      const uses = this.#inLiterals.get(span.source) ?? [];
      this.#inLiterals.set(span.source, uses);
      uses.push({ name, value: found, start: span.start });
      return found;
    });

  /** The variables in the string literals of these stretches, with their values. */
  within(spans: readonly Span[]): Map<string, string> {
    const uses = spans.flatMap(
      ({ source, start, end }) =>
        this.#inLiterals.get(source)?.filter((use) => use.start >= start && use.start < end) ?? [],
    );
    return new Map(uses.map(({ name, value }) => [name, value]));
  }

  /** A value that nothing takes is likely meant for a name that is misspelt, or that the environment has filled in. */
  refuseUnused(): void {
    const name = [...this.#given.keys()].find((each) => !this.#used.has(each));
    if (name === undefined) return;
    const cure = didYouMean(name, this.#used) || `; write '\${${name}}' in it, or leave the flag out`;
    throw scriptError(`--var gives \`${name}\`, which the script does not use${cure}`);
  }

  /** Runs a check of options, whose message may quote a value. */
  hidingSecrets<T>(check: () => T): T {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof AsofError)) throw error;
      let message = error.message;
      for (const [secret, written] of this.#secrets) message = message.replaceAll(secret, () => written);
      throw message === error.message ? error : new AsofError(error.code, message);
    }
  }

  #replace(text: string, valueOf: (name: string, written: string) => string): string {
    return text.replace(VARIABLE, (written, name: string | undefined) => {
      if (name === undefined) return '${';
      this.#used.add(name);
      return valueOf(name, written);
    });
  }
}

function undefinedVariable(name: string, alternative: string, span: Span | undefined): AsofError {
  const cure = `pass --var ${name}=... (in the library, \`variables\`)${alternative}; for the plain text, write $\${${name}}`;
  return scriptError(`the variable ${name} has no value; ${cure}`, span);
}
