import { attempt, shownPath } from '../../local-disk.js';
import { isUrl, isWithin, join } from '../file-system/paths.js';
import { listLocalFiles, wouldList } from '../listing.js';
import { type Location, localStatusOf, realPathOf } from '../location.js';
import type { FileTable } from '../table.js';
import { destinationOf, isPartFile } from './target.js';

/** The file that writing `sink` would replace or feed while `input` is read, if there is one. */
export function overwrittenInput(sink: FileTable, input: Location): string | undefined {
  const found = attempt('write', sink.location.path, () => localStatusOf(sink.location.path));
  const { path, isFolder, nameOf } = destinationOf(sink, found);
  const isWritten = (file: string): boolean => (isFolder ? isPartFile(file) && isWithin(path, file) : file === path);
  const hit = listLocalFiles(input).find((file) => isWritten(realPathOf(file.path)));
  if (hit) return shownPath(hit.path);
  // A plan cannot list a remote folder, so any input that might lie in it counts.
  const isFed =
    isFolder && isUrl(path) ? wouldList(input, path, 'folder') : wouldList(input, join(path, nameOf('', 0)), 'file');
  return isFed || realPathOf(input.path) === path ? shownPath(path) : undefined;
}
