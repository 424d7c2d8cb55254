import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ConnectorFactory } from '../../connectors/custom/types.js';
import type { CreateFunction, Name, Statement } from '../../sql/ast.js';
import { type AsofError, messageOf, scriptError } from '../../types/errors.js';

type Exports = Readonly<Record<string, unknown>>;

/** Whether the option `connector` names a module. */
export function isModulePath(value: string): boolean {
  return /\.[cm]?[jt]s$/.test(value);
}

/** The modules that `CREATE FUNCTION` and the option `connector` name. */
export class ScriptModules {
  readonly #baseDir: string;
  readonly #loaded = new Map<string, Exports>();

  constructor(baseDir: string) {
    this.#baseDir = baseDir;
  }

  /** Imports them ahead of their statements, which suits any module on any Node. */
  async preload(statements: readonly Statement[]): Promise<void> {
    for (const module of statements.flatMap(modulesOf)) {
      const path = this.#pathOf(module);
      try {
        this.#loaded.set(path, (await import(pathToFileURL(path).href)) as Exports);
      } catch (error) {
        throw unloadable(module, error);
      }
    }
  }

  /** The export with the function's name, or else the default one. */
  definitionOf(statement: CreateFunction): unknown {
    const { name } = statement;
    const module = moduleOf(statement);
    const exports = this.#load(module) ?? {};
    const namedIn = (holder: unknown): unknown =>
      Object.entries(holder ?? {}).find(([key]) => key.toLowerCase() === name.text.toLowerCase())?.[1];
    const found =
      namedIn(exports) ??
      namedIn(exports.default) ??
      exports.default ??
      ('returns' in Object(exports) ? exports : undefined);
    if (found !== undefined) return found;
    throw scriptError(`${module.text} has no export \`${name.text}\` and no default export; add one`, module.span);
  }

  /** The module's default export. */
  connectorIn(module: Name): ConnectorFactory {
    const exports: unknown = this.#load(module);
    const found = typeof exports === 'function' ? exports : (exports as Exports | undefined)?.default;
    if (typeof found === 'function') return found as ConnectorFactory;
    throw scriptError(`the default export of ${module.text} must be a function that is given a table`, module.span);
  }

  #load(module: Name): Exports | undefined {
    const path = this.#pathOf(module);
    try {
      return this.#loaded.get(path) ?? (createRequire(path)(path) as Exports);
    } catch (error) {
      throw unloadable(module, error);
    }
  }

  #pathOf(module: Name): string {
    const path = resolve(this.#baseDir, module.text);
    if (existsSync(path)) return path;
    throw scriptError(`there is no file ${path}; give the path of a module, relative to the script`, module.span);
  }
}

function moduleOf({ module, language }: CreateFunction): Name {
  if (language !== undefined && !/^(JAVASCRIPT|TYPESCRIPT|JS|TS)$/i.test(language.text)) {
    throw scriptError(
      `functions are written in JavaScript or TypeScript, not ${language.text}; name a module`,
      language.span,
    );
  }
  return module;
}

function modulesOf(statement: Statement): Name[] {
  if (statement.kind === 'create-function') return [moduleOf(statement)];
  const option = statement.kind === 'create-table' && statement.options?.find(({ name }) => name === 'connector');
  // A path with a variable is known only once its statement is applied.
  if (!option || !isModulePath(option.value) || option.value.includes('${')) return [];
  return [{ text: option.value, span: option.valueSpan }];
}

const CURES = new Map([
  ['ERR_UNKNOWN_FILE_EXTENSION', '; this Node does not load TypeScript, so compile it and name the .js file'],
  ['ERR_REQUIRE_ESM', '; use Node 20.19 or later, or import it and hand it to the session'],
  ['ERR_REQUIRE_ASYNC_MODULE', '; import it and hand it to the session'],
]);

function unloadable(module: Name, error: unknown): AsofError {
  const cure = CURES.get((error as NodeJS.ErrnoException | undefined)?.code ?? '') ?? '';
  return scriptError(`cannot load ${module.text}: ${messageOf(error).split('\n')[0]}${cure}`, module.span);
}
