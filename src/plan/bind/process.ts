import { castTo, commonType } from '../../expr/coercion.js';
import { columnExpr, type Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import type { ProcessNode } from '../../operators/process/node.js';
import { type DataType, formatType } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import type { ProcessorDefinition } from '../catalog/processor.js';
import { checkTimes, timed } from '../catalog/timing.js';
import { columnNamed, counted } from '../names.js';
import { isUpdating, sourcesOf } from '../tree.js';
import type { Binder, Bound } from './binder.js';
import { versionsOf } from './scan.js';

type Port = ProcessNode['ports'][number];

export function bindProcessor(definition: ProcessorDefinition, outer: Binder): Bound {
  const { program, order, fields, amendments, eventTime } = definition;
  const binder = outer.at(
    outer.definitions.map((each) => {
      const timing = amendments.get(each.name);
      return timing && each.kind === 'table' ? timed(each, timing) : each;
    }),
  );
  const inputs = definition.inputs.map(({ name, query }) => bindInput(name, binder.query(query), binder));
  const ports = inputs.map(({ port }) => port);
  const plain = fields.map(({ name, type }) => binder.columns.make(name, type));
  const named = (text: string): PlanColumn => columnNamed({ text }, plain, `the output of ${program.name}`);
  const time = eventTime && { column: named(eventTime.column).name, delayMs: eventTime.delayMs };
  checkTimes({ eventTime: time }, plain);
  const outputTime = time && { index: plain.indexOf(named(time.column)), delayMs: time.delayMs };
  checkZones(program.name, ports, outputTime && plain[outputTime.index], binder.settings.timeZone);

  const inputDelayMs = Math.max(...ports.map((port) => port.time?.delayMs ?? 0));
  const output = plain.map((column, index) =>
    index === outputTime?.index ? { ...column, eventTime: { delayMs: inputDelayMs + outputTime.delayMs } } : column,
  );
  const keys = bindKeys(definition, ports);
  const { processors } = binder;
  if (!processors.includes(program)) processors.push(program);
  const node: ProcessNode = {
    kind: 'process',
    program: { name: program.name, index: processors.indexOf(program) },
    inputs: inputs.map((input) => input.node),
    ports,
    keys,
    order,
    output,
    outputTime,
  };
  const primaryKey = (definition.primaryKey ?? []).map((name) => named(name).name);
  return { node, columns: output, versions: versionsOf({ primaryKey, eventTime: time }, node) };
}

/** A table that changes gives its changes as they come, each at its own time, as it does to a temporal join. */
function bindInput(name: string, bound: Bound, { tables }: Binder): { node: PlanNode; port: Port } {
  const { versions } = bound;
  const isChanges = versions?.origin === 'table' && versions.visible === undefined && isUpdating(versions.rows);
  const node = isChanges ? versions.rows : bound.node;
  const columns = bound.columns.map((column) => ({
    ...column,
    eventTime: node.output.find(({ id }) => id === column.id)?.eventTime,
  }));
  const index = columns.findIndex(({ eventTime }) => eventTime !== undefined);
  const eventTime = columns[index]?.eventTime;
  const waitsForWatermark = sourcesOf(node).some((scan) => tables.get(scan.connector)?.history.waitsForWatermark);
  const time = eventTime && { index, delayMs: eventTime.delayMs };
  return { node, port: { name, columns, time, waitsForWatermark, takesChanges: isChanges } };
}

function bindKeys({ program, inputs }: ProcessorDefinition, ports: readonly Port[]): Expr[][] {
  const columns = inputs.map(({ name, partitionBy }, at) =>
    partitionBy.map((text) => columnNamed({ text }, ports[at].columns, `the input ${name} of ${program.name}`)),
  );
  const [first] = columns;
  const refuse = (at: number, here: string, there: string): never => {
    throw scriptError(
      `${program.name} partitions ${inputs[at].name} by ${here} and ${inputs[0].name} by ${there}; give every input the same key`,
    );
  };
  for (const [at, { length }] of columns.entries()) {
    if (length !== first.length) refuse(at, counted(length, 'column'), counted(first.length, 'column'));
  }
  const types = first.map(({ type }, index) =>
    columns.reduce<DataType>(
      (sofar, own, at) =>
        commonType(sofar, own[index].type) ?? refuse(at, formatType(own[index].type), formatType(sofar)),
      type,
    ),
  );
  return columns.map((own) => own.map((column, index) => castTo(columnExpr(column), types[index])));
}

/** Outside UTC, instants and local times are counted from different epochs. */
function checkZones(processor: string, ports: readonly Port[], output: PlanColumn | undefined, timeZone: string): void {
  const times = [
    ...ports.flatMap(({ columns, time }) => (time ? [columns[time.index]] : [])),
    ...(output ? [output] : []),
  ];
  const instant = times.find(({ type }) => type.kind === 'timestamp-ltz');
  const local = times.find(({ type }) => type.kind !== 'timestamp-ltz');
  if (timeZone === 'UTC' || instant === undefined || local === undefined) return;
  throw scriptError(
    `the event times of ${processor} mix \`${instant.name}\`, an instant, with \`${local.name}\`, a local time; declare all as TIMESTAMP_LTZ, or none`,
  );
}
