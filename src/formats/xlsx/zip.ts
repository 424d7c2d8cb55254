import AdmZip from 'adm-zip';
import { AsofError } from '../../types/errors.js';
import { IncompleteFile, type StoredFile } from '../binary/binary-format.js';

/** For all the parts that are read. A sheet of a million rows and ten columns unpacks to about 400 MB. */
const UNPACKED_BYTES_MAX = 500 << 20;

/** The parts of a workbook. No part is unpacked beyond the size that it declares, and that size is checked first. */
export class Zip {
  readonly #entries: Map<string, AdmZip.IZipEntry>;
  #unpackedBytes = 0;

  static async open(file: StoredFile): Promise<Zip> {
    const start = (await file.read(0, Math.min(4, file.size))).toString('hex');
    if (start === 'd0cf11e0') {
      throw new AsofError(
        'input',
        'the workbook has a password, or is in the old .xls format; save it as .xlsx without a password',
      );
    }
    if (!'504b0304'.startsWith(start)) {
      throw new AsofError(
        'input',
        "this is not an .xlsx workbook; if it is text, name it .csv or set 'format' = 'csv'",
      );
    }
    // The library takes the archive whole.
    if (file.size > UNPACKED_BYTES_MAX) throw tooLarge();
    return new Zip(openArchive(await file.read(0, file.size)).getEntries());
  }

  private constructor(entries: readonly AdmZip.IZipEntry[]) {
    this.#entries = new Map(entries.map((entry) => [keyOf(entry.entryName), entry]));
  }

  text(path: string): string | undefined {
    const entry = this.#entries.get(keyOf(path));
    if (entry === undefined) return undefined;
    this.#unpackedBytes += entry.header.size;
    if (this.#unpackedBytes > UNPACKED_BYTES_MAX) throw tooLarge();
    const bytes = entry.getData();
    if (bytes.length !== entry.header.size) throw new RangeError(`${path} is not of the size that it declares`);
    const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  }
}

/** Opening reads only the record that ends an archive, so a failure means that the end is not there yet. */
function openArchive(bytes: Buffer): AdmZip {
  try {
    return new AdmZip(bytes);
  } catch {
    throw new IncompleteFile('the workbook is truncated');
  }
}

function keyOf(path: string): string {
  return path.replaceAll('\\', '/').replace(/^\//, '').toLowerCase();
}

function tooLarge(): AsofError {
  return new AsofError(
    'input',
    `the workbook unpacks to more than the limit of ${UNPACKED_BYTES_MAX >> 20} MB; save the sheet as CSV`,
  );
}
