import { describeRecord } from '../connectors/record-address.js';
import type { FailedRow } from '../operators/operator.js';
import type { ScanNode } from '../plan/nodes.js';
import { sourcesOf } from '../plan/tree.js';
import { AsofError } from '../types/errors.js';
import { numberOf } from '../types/provenance.js';
import type { Reject } from './job-options.js';
import type { NamedNode } from './state-names.js';
import { excerptOf } from './words.js';

/** A row for which a step has no result, as the user is told of it. */
export interface NamedFailure {
  readonly reject: Reject;
  /** The source that it counts against. */
  readonly scan: ScanNode | undefined;
  /** What `--skip-record` takes, if the row comes of one record. */
  readonly address: string | undefined;
  /** Whether it has an address, and the record's own text is no longer at hand. */
  readonly isKnownByPlace?: boolean;
}

export function nameFailure({ error, text, place }: FailedRow, node: NamedNode): NamedFailure {
  const scans = sourcesOf(node.kind === 'sink' || node.kind === 'dimension' ? node.input : node);
  const scan = scans.find(({ table }) => table === place?.source.table) ?? scans.at(0);
  const table = scan?.table ?? 'VALUES';
  const [reason] = error.message.split('\n');
  if (place === undefined) return { scan, address: undefined, reject: { table, origin: table, reason, text } };
  const { source, position } = place;
  const number = numberOf(source, position);
  const address = Number.isNaN(number) ? undefined : `${source.origin}:${number}`;
  const where = address && (source.unit === 'line' ? { origin: source.origin, line: number } : { origin: address });
  const record = source.textAt?.(position);
  const reject = { table, origin: source.origin, ...where, reason, text: record ?? text };
  return { scan, address, reject, isKnownByPlace: address !== undefined && record === undefined };
}

/** The error with which the row stops a run that was not told what to do with it. */
export function failureError({ error, place }: FailedRow, { reject, scan, address }: NamedFailure): AsofError {
  if (scan === undefined) return error;
  const isRecord = address !== undefined && place?.source.unit === 'offset';
  const where = address === undefined ? `of ${reject.origin}` : `at ${isRecord ? describeRecord(address) : address}`;
  const skip = address === undefined ? '' : `To skip just this row, add --skip-record ${address}. `;
  const { deadLetters } = scan.connector;
  const byOption = deadLetters ? `give ${scan.table} the option '${deadLetters.option}', or ` : '';
  const cure = `${skip}To set all such rows aside, ${byOption}add --rejects FILE (in the library, onReject).`;
  const message = `${error.message}\nThe row is ${where}:\n  ${excerptOf(reject.text)}\n${cure}`;
  return new AsofError(error.code, message, { cause: error.cause });
}
