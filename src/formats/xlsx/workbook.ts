import { posix } from 'node:path';
import { AsofError } from '../../types/errors.js';
import type { StoredFile } from '../binary/binary-format.js';
import { type NumberFormat, numberFormatOf } from './numbers.js';
import { ValueText } from './value-text.js';
import { localName, readXml } from './xml.js';
import { Zip } from './zip.js';

export interface SheetEntry {
  readonly name: string;
  readonly isHidden: boolean;
  /** Unpacks it. */
  xml(): string;
}

export interface Workbook {
  readonly sheets: readonly SheetEntry[];
  readonly sharedStrings: readonly string[];
  /** By the index of a cell's style. */
  readonly formats: readonly NumberFormat[];
  readonly countsFrom1904: boolean;
}

interface Relationship {
  readonly id: string | undefined;
  readonly kind: string;
  readonly path: string;
}

export async function openWorkbook(file: StoredFile): Promise<Workbook> {
  const zip = await Zip.open(file);
  const path = relationshipsOf(zip, '').find(({ kind }) => kind === 'officeDocument')?.path ?? 'xl/workbook.xml';
  const related = relationshipsOf(zip, path);
  const partAt = (part: string): string => {
    const text = zip.text(part);
    if (text === undefined) throw new RangeError(`${part} is missing`);
    return text;
  };
  const sheets: SheetEntry[] = [];
  let isWorkbook = false;
  let countsFrom1904 = false;
  readXml(path.endsWith('.xml') ? zip.text(path) : undefined, {
    open(name, attributes) {
      isWorkbook ||= name === 'workbook';
      if (name === 'workbookPr') countsFrom1904 ||= /^(1|true)$/.test(attributes.date1904 ?? '');
      if (name !== 'sheet') return;
      const id = Object.entries(attributes).find(([key]) => localName(key) === 'id')?.[1];
      const part = related.find((relationship) => relationship.id === id);
      if (part?.kind !== 'worksheet') return;
      const isHidden = (attributes.state ?? 'visible') !== 'visible';
      sheets.push({ name: attributes.name ?? '', isHidden, xml: () => partAt(part.path) });
    },
  });
  if (!isWorkbook) throw new AsofError('input', 'this zip archive is not an .xlsx workbook; save it as .xlsx or CSV');
  const partOf = (wanted: string): string | undefined =>
    zip.text(related.find(({ kind }) => kind === wanted)?.path ?? `xl/${wanted}.xml`);
  const sharedStrings = stringsIn(partOf('sharedStrings'));
  return { sheets, sharedStrings, formats: formatsIn(partOf('styles')), countsFrom1904 };
}

function relationshipsOf(zip: Zip, path: string): Relationship[] {
  const folder = posix.dirname(path);
  const found: Relationship[] = [];
  readXml(zip.text(posix.join(folder, '_rels', `${posix.basename(path)}.rels`)), {
    open(name, { Id: id, Type: type = '', Target: target = '' }) {
      if (name === 'Relationship')
        found.push({ id, kind: posix.basename(type), path: posix.resolve('/', folder, target) });
    },
  });
  return found;
}

function stringsIn(xml: string | undefined): string[] {
  const strings: string[] = [];
  const content = new ValueText();
  readXml(xml, {
    open: (name) => content.open(name),
    text: (text) => content.text(text),
    close: (name) => (name === 'si' ? strings.push(content.take()) : content.close(name)),
  });
  return strings;
}

function formatsIn(xml: string | undefined): NumberFormat[] {
  const codes = new Map<number, string | undefined>();
  const formats: NumberFormat[] = [];
  let isInCellStyles = false;
  readXml(xml, {
    open(name, { numFmtId = '0', formatCode }) {
      const id = Number(numFmtId);
      if (name === 'cellXfs') isInCellStyles = true;
      else if (name === 'numFmt') codes.set(id, formatCode);
      else if (name === 'xf' && isInCellStyles) formats.push(numberFormatOf(id, codes.get(id)));
    },
    close: (name) => (isInCellStyles &&= name !== 'cellXfs'),
  });
  return formats;
}
