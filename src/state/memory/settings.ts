import { totalmem } from 'node:os';
import { resolve } from 'node:path';
import type { Options } from '../../types/options.js';
import type { MemoryLimits } from './budget.js';

/** The rest is for what no budget counts: Node itself, blocks on their way, and garbage that awaits collection. */
const DEFAULT_SHARE = 1 / 2;

export function readMemoryLimits(options: Options, baseDir = '.'): MemoryLimits {
  const bytes = options.sizeBytes('asof.memory');
  if (bytes === 0) throw options.invalid('asof.memory', "must be more than 0; write a size such as '256 MB'");
  const tempDir = options.text('asof.temp-dir');
  return {
    bytes: bytes ?? Math.floor(DEFAULT_SHARE * Math.min(totalmem(), process.constrainedMemory() || Infinity)),
    tempDir: tempDir && resolve(baseDir, tempDir),
  };
}
