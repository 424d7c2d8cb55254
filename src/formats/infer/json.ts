import { BROKEN_NAME } from '../../expr/json/parser.js';
import { AsofError } from '../../types/errors.js';
import { Fault } from '../decode/record-reader.js';
import { extendedDateText } from '../json/extended-date.js';
import { type Framing, frameAt, framingOf, wholeRecordsLength } from '../json/framing.js';
import { type JsonNode, parseJson } from '../json/parse.js';
import { fieldNameOf, type MemberNameRule, type Names } from '../spelling/member-names.js';
import { ColumnGuess, type TableGuess } from './table-guess.js';
import type { TextScan } from './text-scan.js';

/** An object with more names is keyed by data, and a deeper one is no use as a type. Both stay JSON text. */
const MEMBERS_MAX = 256;
const DEPTH_MAX = 16;
const COLUMNS_MAX = 5000;

/** A member with a scalar and no escapes, and what stands before it. */
const PLAIN_MEMBER = /[{,] ?"([^"\\]+)": ?(?:"([^"\\]*)"|(-?(?:0|[1-9]\d*)(?:\.\d+)?)|(true|false)|null)(?=[,}])/y;

export class JsonScan implements TextScan {
  readonly start: number;
  firstFault: string | undefined;
  readonly #framing: Framing;
  readonly #table: TableGuess;
  /** The names and columns of the last flat record, which the next most likely repeats. */
  readonly #recent: { readonly name: string; readonly guess: ColumnGuess }[] = [];

  constructor(head: Buffer, table: TableGuess) {
    const { framing, start } = framingOf(head, true) ?? { framing: 'lines', start: 0 };
    this.start = start;
    this.#framing = framing;
    this.#table = table;
    if (table.hints.memberNames !== undefined) table.suggestOption('member-names', table.hints.memberNames);
  }

  wholeRecordsLength(bytes: Buffer): number {
    return wholeRecordsLength(bytes, this.#framing);
  }

  add(block: Buffer): void {
    for (let at = 0; at < block.length; ) {
      const { start, end, next } = frameAt(block, at, block.length, this.#framing);
      at = Math.max(next, at + 1);
      if (start === end || this.#addFlat(block.toString('utf8', start, end))) continue;
      const node = parseJson(block, start, end);
      if (node instanceof Fault) this.firstFault ??= node.reason;
      else if (node.kind !== 'object') this.firstFault ??= 'a record must be a JSON object';
      else for (const [name, member] of node.members) this.#addMember(name, member, node.members);
    }
  }

  /** Spares the usual record a tree. What it has added before it declines is added again, which changes nothing. */
  #addFlat(record: string): boolean {
    if (!record.endsWith('}')) return false;
    PLAIN_MEMBER.lastIndex = 0;
    for (let place = 0; PLAIN_MEMBER.lastIndex < record.length - 1; place++) {
      const parts = PLAIN_MEMBER.exec(record);
      if (parts === null) return false;
      if (this.#recent[place]?.name !== parts[1]) {
        const guess = this.#table.columns.get(parts[1]);
        if (guess === undefined) return false;
        this.#recent[place] = { name: parts[1], guess };
      }
      const { guess } = this.#recent[place];
      if (guess.isText) continue;
      if (parts[2] !== undefined) addString(guess, parts[2]);
      else if (parts[3] !== undefined) guess.addNumber(parts[3]);
      else if (parts[4] !== undefined) guess.addBoolean();
    }
    return true;
  }

  #addMember(written: string, member: JsonNode, record: Names): void {
    const { columns, hints } = this.#table;
    const name = fieldNameOf(written, record, columns, hints.memberNames, 'json');
    if (isNameable(name)) addNode(this.#table.column(name), member, 0, hints.memberNames);
    else this.#table.warnings.add('a member with an empty or broken name cannot be a column, and is left out');
    if (this.#table.columns.size > COLUMNS_MAX) {
      throw new AsofError(
        'input',
        `its records have more names than the limit of ${COLUMNS_MAX} columns; declare the ones that you need in a script`,
      );
    }
  }
}

function isNameable(name: string): boolean {
  return name !== '' && name !== BROKEN_NAME;
}

function addString(guess: ColumnGuess, text: string): void {
  guess.hasStrings = true;
  guess.addText(text);
}

function addNode(guess: ColumnGuess, node: JsonNode, depth: number, rule: MemberNameRule | undefined): void {
  if (guess.isText || node.kind === 'null') return;
  const date = extendedDateText(node);
  if (date !== undefined) addString(guess, date);
  else if (node.kind === 'string') addString(guess, node.text ?? BROKEN_NAME);
  else if (node.kind === 'number') guess.addNumber(node.text);
  else if (node.kind === 'boolean') guess.addBoolean();
  else if (depth === DEPTH_MAX) guess.keepAsText();
  else if (node.kind === 'array') {
    guess.element ??= new ColumnGuess();
    for (const item of node.items) addNode(guess.element, item, depth + 1, rule);
  } else if (node.kind === 'object') {
    const members = (guess.members ??= new Map<string, ColumnGuess>());
    for (const [written, member] of node.members) {
      const name = fieldNameOf(written, node.members, members, rule, 'json');
      let own = members.get(name);
      if (own === undefined && (members.size === MEMBERS_MAX || !isNameable(name))) return guess.keepAsText();
      if (own === undefined) members.set(name, (own = new ColumnGuess()));
      addNode(own, member, depth + 1, rule);
    }
  }
}
