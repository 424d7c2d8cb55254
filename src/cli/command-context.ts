import type { Log } from './log.js';
import type { Terminal } from './terminal.js';

/** What a command is given: where to write, and where to leave its exit code. */
export interface CommandContext extends Terminal {
  readonly log: Log;
  exitCode: number;
}
