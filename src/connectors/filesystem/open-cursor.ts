import { binaryFormatNamed } from '../../formats/binary/formats.js';
import { BinaryCursor } from './binary-cursor.js';
import type { Cursor, CursorRequest } from './cursor.js';
import { FileInput } from './input/file-input.js';
import { openPipe } from './input/pipe-input.js';
import { StoredInput } from './input/stored-input.js';
import type { ListedFile } from './listing.js';
import type { FileTable } from './table.js';
import { TextCursor } from './text-cursor.js';

export async function openCursor(table: FileTable, file: ListedFile, request: CursorRequest): Promise<Cursor> {
  const { path, status } = file;
  const codec = await binaryFormatNamed(table.format.name)?.load();
  if (codec === undefined) {
    const input = status ? await FileInput.open(file, table.follows) : openPipe(path, request.wake);
    return new TextCursor({ ...request, input, path, encoding: table.encoding, unlessJson: table.unlessJson });
  }
  const input = await (status ? StoredInput.open(file) : StoredInput.ofPipe(openPipe(path, request.wake)));
  try {
    return await BinaryCursor.open(codec, input, request, table.follows);
  } catch (error) {
    input.close();
    throw error;
  }
}
