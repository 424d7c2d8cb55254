import { formatType } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { isSecretName, withoutPasswords } from '../../types/secrets.js';
import type { Connector, TableDeclaration } from '../connector.js';
import { Guard, outline, shown } from './guard.js';
import { openCustomReader } from './reader.js';
import type { ConnectorFactory, CustomConnector } from './types.js';
import { openCustomWriter } from './writer.js';

/** A shorter secret, such as `postgres`, may be in a location by chance. */
const TELLING_SECRET_LENGTH = 12;

/** Puts a user's connector, which works in rows, behind the engine's interface. */
export function customConnector(name: string, factory: ConnectorFactory, declaration: TableDeclaration): Connector {
  const custom = declareCustom(name, factory, declaration);
  const { source, sink, changes = false } = custom;
  const location = withoutPasswords(custom.location);
  const guards = {
    source: new Guard(name, declaration, 'input'),
    sink: new Guard(name, declaration, 'output'),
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
    probe: ({ role }) => guards[role].run('check', () => custom.check?.()),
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
    throw new Guard(name, declaration, 'script').failure('its factory', error);
  }
  const problem = problemOf(custom) ?? secretIn(custom.location, declaration);
  if (problem === undefined) return custom;
  throw scriptError(`the connector '${name}' ${problem}`, span);
}

/** Hiding it would not do, as it may be all that tells two locations apart. */
function secretIn(location: string, { options }: TableDeclaration): string | undefined {
  const stored = withoutPasswords(location);
  const found = options
    .namedValues()
    .find(([name, value]) => isSecretName(name) && value.length >= TELLING_SECRET_LENGTH && stored.includes(value));
  return found && `has the value of '${found[0]}' in its location, which is shown and stored; leave it out`;
}

function problemOf(custom: CustomConnector | undefined): string | undefined {
  if (custom instanceof Promise) {
    custom.catch(() => {});
    return 'has an async factory; return the connector at once, and connect in open';
  }
  const { location, source, sink } = custom ?? {};
  if (!source && !sink) return `is ${outline(custom)}; return an object with a source, a sink or both`;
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
