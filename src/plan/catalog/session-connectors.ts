import type { Connector, TableDeclaration } from '../../connectors/connector.js';
import { customConnector } from '../../connectors/custom/connector.js';
import type { ConnectorFactory } from '../../connectors/custom/types.js';
import { connectorFor, isBuiltIn } from '../../connectors/registry.js';
import { scriptError } from '../../types/errors.js';
import { isModulePath, type ScriptModules } from './modules.js';

/** What the option `connector` can name: a built-in connector, one that the program has registered, or a module. */
export class SessionConnectors {
  readonly #modules: ScriptModules;
  /** By their names in lower case. */
  readonly #registered = new Map<string, ConnectorFactory>();

  constructor(modules: ScriptModules) {
    this.#modules = modules;
  }

  register(name: string, factory: ConnectorFactory): void {
    if (typeof name !== 'string' || !/^[a-z][\w-]*$/i.test(name))
      throw scriptError("a connector's name is a letter and then letters, digits, '-' and '_', such as 'my-queue'");
    if (isBuiltIn(name) || this.#registered.has(name.toLowerCase()))
      throw scriptError(`there is already a connector '${name}'; choose another name`);
    if (typeof factory !== 'function')
      throw scriptError(`the connector '${name}' must be a function that is given a table; see docs/connectors.md`);
    this.#registered.set(name.toLowerCase(), factory);
  }

  create(declaration: TableDeclaration): Connector {
    const name = declaration.options.text('connector') ?? '';
    const factory = isModulePath(name)
      ? this.#modules.connectorIn({ text: name, span: declaration.span })
      : this.#registered.get(name.toLowerCase());
    if (factory !== undefined) return customConnector(name, factory, declaration);
    return connectorFor(declaration, [...this.#registered.keys()]);
  }
}
