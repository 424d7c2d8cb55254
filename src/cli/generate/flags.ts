import { type Command, InvalidArgumentError, Option } from 'commander';
import { encodingNamed } from '../../formats/encoding-names.js';
import { DATE_ORDERS, type DateOrder } from '../../formats/spelling/dates.js';
import { MEMBER_NAME_RULES, type MemberNameRule } from '../../formats/spelling/member-names.js';
import type { DecimalMark } from '../../formats/spelling/numbers.js';
import { TOTALS_RULES, type TotalsRule } from '../../formats/spelling/totals.js';
import { AsofError } from '../../types/errors.js';

/** What a file may leave open. */
export interface ReadingFlags {
  readonly dateOrder?: DateOrder;
  readonly decimalSeparator?: DecimalMark;
  readonly encoding?: string;
  readonly sheet?: string;
  readonly totalsRow?: TotalsRule;
  readonly memberNames?: MemberNameRule;
}

export function addReadingOptions(command: Command): Command {
  return command
    .addOption(new Option('--date-order <order>', 'for dates such as 03/04/2026').choices(DATE_ORDERS))
    .addOption(new Option('--decimal-separator <mark>', 'for numbers such as 1,234').choices(['.', ',']))
    .option('--encoding <name>', 'of text files; by default UTF-8, or what a byte-order mark says', checkEncoding)
    .addOption(new Option('--totals-row <rule>', 'for rows labelled Total').choices(TOTALS_RULES))
    .addOption(new Option('--member-names <rule>', 'whether userId is user_id').choices(MEMBER_NAME_RULES))
    .option('--sheet <name>', "a workbook's sheet, by name or number");
}

const FLAGGED_OPTION = /'(?:\w+\.)?(date-order|decimal-separator|sheet|totals-row|member-names)'(?: = ('[^']*'))?/g;
const OTHER_OPTION = /'(?:csv|tsv|json|xlsx|parquet|avro)\.[\w-]+'/;

/** Readers name the options of a script as their cures. This names the flags that stand for them. */
export function inTermsOfFlags(message: string): string {
  const reworded = message
    .replace(
      FLAGGED_OPTION,
      (_, name: string, value: string | undefined) => `--${name}${value === undefined ? '' : ` ${value}`}`,
    )
    .replace(" or change the column's type", '');
  return OTHER_OPTION.test(reworded)
    ? `${reworded}\nThat option has no flag: save the output of asof join --print-sql, add it there, and use asof run.`
    : reworded;
}

export function rethrowInTermsOfFlags(error: unknown): never {
  throw error instanceof AsofError ? new AsofError(error.code, inTermsOfFlags(error.message), { cause: error }) : error;
}

function checkEncoding(label: string): string {
  if (encodingNamed(label) !== undefined) return label;
  throw new InvalidArgumentError('Name one such as utf-8, utf-16 or windows-1252.');
}
