import { AsofError } from '../../types/errors.js';
import { shownPath } from '../local-disk.js';

export function changedOutput(path: string, how: string): AsofError {
  return new AsofError(
    'output',
    `the output ${shownPath(path)} has been ${how} since asof wrote it, so rows would be lost or repeated; ` +
      'put the file back, write to another path, or remove the output and start afresh with a new state folder',
  );
}

/** A fault in a file's content, found by code that does not know the file's name. */
export function inputError(problem: string): AsofError {
  return new AsofError('input', problem);
}

export function truncatedInputError(compression: string): AsofError {
  return inputError(
    `the ${compression} data is truncated: it ends in the middle; copy the file again, or wait until it is fully written`,
  );
}

/** A file no longer starts with what was read of it. */
export class ChangedInput extends AsofError {
  /** Whether all that changed is that its last line, which had no line end, goes on. */
  readonly isContinued: boolean;

  constructor(how: string, isContinued = false) {
    super(
      'input',
      `the file ${how} since it was read, and a run with an endless source cannot take its rows back; put the earlier ` +
        'file back and give the new one another name, or start afresh with a new state folder',
    );
    this.isContinued = isContinued;
  }
}
