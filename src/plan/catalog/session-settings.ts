import type { Name } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { type OptionEntry, Options } from '../../types/options.js';
import { didYouMean } from '../../types/suggest.js';
import { type BackendType, readSettings, type Settings } from '../settings.js';
import { Variables } from './variables.js';

/** What `SET` and `RESET` have said so far. A statement that is refused changes nothing. */
export class SessionSettings {
  readonly #variables: Variables;
  readonly #baseDir: string;
  readonly #backends: readonly BackendType[];
  #entries: readonly OptionEntry[] = [];
  #values: Settings;

  constructor(variables: Variables, baseDir: string, backends: readonly BackendType[]) {
    this.#variables = variables;
    this.#baseDir = baseDir;
    this.#backends = backends;
    this.#values = readSettings(new Options([]), backends);
  }

  get values(): Settings {
    return this.#values;
  }

  set(entry: OptionEntry): void {
    this.#read([...this.#without(entry.name), this.#variables.expand(entry)]);
  }

  /** Without a key, all of them. */
  reset(key: Name | undefined): void {
    if (key !== undefined) refuseUnknownSetting(key, this.#backends);
    this.#read(key === undefined ? [] : this.#without(key.text));
  }

  copyFrom(other: SessionSettings): void {
    [this.#entries, this.#values] = [other.#entries, other.#values];
  }

  #without(name: string): OptionEntry[] {
    return this.#entries.filter((entry) => entry.name !== name);
  }

  #read(entries: readonly OptionEntry[]): void {
    this.#values = this.#variables.hidingSecrets(() =>
      readSettings(new Options(entries), this.#backends, this.#baseDir),
    );
    this.#entries = entries;
  }
}

function refuseUnknownSetting({ text, span }: Name, backends: readonly BackendType[]): void {
  const known = new Set<string>();
  readSettings(new Options([], undefined, known), backends);
  if (!known.has(text)) throw scriptError(`unknown option '${text}'${didYouMean(text, known)}`, span);
}
