import { valueAt } from '../../types/column.js';
import {
  type DataType,
  DECIMAL_PRECISION_MAX,
  type Field,
  formatType,
  isNumeric,
  mapScalars,
  sameType,
  STRING,
} from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { formatScalar } from '../../types/value-text.js';
import type { BinaryCodec, FileField, StoredFile } from '../binary/binary-format.js';
import { indexOfName } from '../binary/fit-value.js';
import type { FormatSpec } from '../format.js';
import { fieldNameOf } from '../spelling/member-names.js';
import { mayLoseDigits, NumberDrift, widerOf } from './drift.js';
import type { ColumnGuess, TableGuess } from './table-guess.js';

/** Takes the columns that a file declares. Only a time that is kept as a number or as text is looked at. */
export async function guessOwnSchema(
  file: StoredFile,
  codec: BinaryCodec,
  format: FormatSpec,
  table: TableGuess,
): Promise<void> {
  const knownCount = table.columns.size;
  let ownCount = 0;
  const { memberNames } = table.hints;
  if (memberNames !== undefined) table.suggestOption('member-names', memberNames);
  for (const { name, column, type: stored } of await columnsOf(file, codec, format, table)) {
    if (stored === undefined || name === '') {
      table.warnings.add(`the column \`${name}\` is of a kind that asof cannot read, and is left out`);
      continue;
    }
    const type = declarable(stored);
    if (!sameType(type, stored))
      table.warnings.add(
        `\`${name}\` is ${formatType(stored)}, and is read as text, as a DECIMAL has at most ${DECIMAL_PRECISION_MAX} digits`,
      );
    ownCount++;
    const guess = table.column(column);
    addOwnType(guess, { name, type });
    if (!guess.holdsTimes || !(isNumeric(type) || type.kind === 'string')) continue;
    await eachText(file, codec, format, { name, type }, (text) =>
      type.kind === 'string' ? guess.addText(text) : guess.addNumber(text),
    );
  }
  table.hasGaps ||= knownCount > 0 && table.columns.size > Math.min(knownCount, ownCount);
}

/** The file's fields, each with the name of the table's column that it fills. */
async function columnsOf(
  file: StoredFile,
  codec: BinaryCodec,
  format: FormatSpec,
  { columns, hints }: TableGuess,
): Promise<(FileField & { readonly column: string })[]> {
  const fields = await codec.schema(file, format.settings);
  const names = new Set(fields.map(({ name }) => name));
  const lacking = [...columns.keys()].filter((name) => !names.has(name));
  return fields.map((field, place) => {
    // A reader takes a name in another case.
    const recased = lacking.find((name) => !columns.has(field.name) && indexOfName(name, fields) === place);
    return { ...field, column: recased ?? fieldNameOf(field.name, names, columns, hints.memberNames, format.name) };
  });
}

function addOwnType(guess: ColumnGuess, { name, type }: Field): void {
  const earlier = guess.ownType ?? type;
  guess.ownType = widerOf(earlier, type);
  if (mayLoseDigits(earlier, type)) guess.drift = new NumberDrift();
  else if (type.kind === 'string') guess.drift = undefined;
  if (guess.ownType !== undefined) return;
  throw new AsofError(
    'input',
    `the column \`${name}\` is ${formatType(type)} here, but ${formatType(earlier)} in an earlier file; read the two apart, or declare it in a script`,
  );
}

/** For a second pass over the files, which lets the values choose the type of each column that drifts. */
export async function guessDrift(
  file: StoredFile,
  codec: BinaryCodec,
  format: FormatSpec,
  table: TableGuess,
): Promise<void> {
  for (const { name, column, type } of await columnsOf(file, codec, format, table)) {
    const guess = table.columns.get(column);
    const drift = guess?.drift;
    if (guess === undefined || drift === undefined || type === undefined) continue;
    await eachText(file, codec, format, { name, type }, (text) => drift.add(text, type));
    guess.ownType = drift.type;
  }
}

async function eachText(
  file: StoredFile,
  codec: BinaryCodec,
  format: FormatSpec,
  field: Field,
  use: (text: string) => void,
): Promise<void> {
  for await (const { batch } of codec.read(file, { format, fields: [field], wanted: [0], timeZone: 'UTC' }, 0)) {
    for (let row = 0; row < batch.length; row++) {
      const value = valueAt(batch.columns[0], field.type, row);
      if (value !== null) use(formatScalar(value, field.type));
    }
  }
}

function declarable(stored: DataType): DataType {
  return mapScalars(stored, (type) =>
    type.kind === 'decimal' && type.precision > DECIMAL_PRECISION_MAX ? STRING : type,
  );
}
