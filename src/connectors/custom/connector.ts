import { formatType } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import type { Connector, TableDeclaration } from '../connector.js';
import { Guard, shown } from './guard.js';
import { openCustomReader } from './reader.js';
import type { ConnectorFactory, CustomConnector } from './types.js';
import { openCustomWriter } from './writer.js';

/** Puts a user's connector, which works in rows, behind the engine's interface. */
export function customConnector(name: string, factory: ConnectorFactory, declaration: TableDeclaration): Connector {
  const custom = declareCustom(name, factory, declaration);
  const { location, source, sink, changes = false } = custom;
  const guards = {
    source: new Guard(name, declaration.name, 'input'),
    sink: new Guard(name, declaration.name, 'output'),
  };
  const description = `${location} (${name})`;
  return {
    capabilities: {
      description,
      bounded: source?.bounded ?? true,
      replayable: true,
      updating: changes,
      output: 'permanent',
      // An application on Kafka commits nothing but Kafka's own transactions.
      hasOneWriter: sink?.twoPhase === true,
      metadata: new Map(),
      fields: declaration.fields,
      identity: { place: location, topics: [location] },
      splitNoun: 'split',
    },
    read: source && ((request) => openCustomReader({ source, declaration, changes, guard: guards.source }, request)),
    write: sink && ((request) => openCustomWriter({ sink, declaration, guard: guards.sink }, request)),
    probe: ({ role }) => guards[role].call('check', () => custom.check?.()),
  };
}

/** Calls the factory, and checks the shape of what it gives. */
export function declareCustom(name: string, factory: ConnectorFactory, declaration: TableDeclaration): CustomConnector {
  const { name: table, fields, primaryKey, options, baseDir, span } = declaration;
  const columns = fields.map(({ name, type, notNull }) => ({ name, type: formatType(type), nullable: !notNull }));
  let custom: CustomConnector;
  try {
    custom = factory({ name: table, columns, primaryKey: [...primaryKey], options, baseDir });
  } catch (error) {
    throw new Guard(name, table, 'script').failure('its factory', error);
  }
  const problem = problemOf(custom);
  if (problem === undefined) return custom;
  throw scriptError(`the connector '${name}' ${problem}`, span);
}

function problemOf(custom: CustomConnector | undefined): string | undefined {
  if (custom instanceof Promise) {
    custom.catch(() => {});
    return 'has an async factory; return the connector at once, and connect in open';
  }
  const { location, source, sink } = custom ?? {};
  if (!source && !sink) return `is ${shown(custom)}; return an object with a source, a sink or both`;
  if (typeof location !== 'string' || location === '')
    return 'has no location; give a string that says where its rows are';
  if (sink && typeof sink.open !== 'function') return 'has a sink with no method open; add one';
  if (!source) return undefined;
  if (typeof source.open !== 'function') return 'has a source with no method open; add one';
  if (typeof source.bounded !== 'boolean') return 'does not say whether its source ends; set bounded to true or false';
  const { pollIntervalMs = 0 } = source;
  if (Number.isFinite(pollIntervalMs) && pollIntervalMs >= 0) return undefined;
  return `has the pollIntervalMs ${shown(pollIntervalMs)}; give a number of milliseconds`;
}
