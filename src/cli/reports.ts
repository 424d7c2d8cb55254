import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileFault, followLinks } from '../connectors/local-disk.js';
import { connectorOf, type Plan } from '../plan/plan.js';
import { filesReadBy } from '../runtime/origin.js';
import { refuseOtherFile } from '../runtime/report-files.js';
import type { Stats } from '../runtime/stats.js';
import { scriptError } from '../types/errors.js';

/** Refuses a `--stats` or `--rejects` file that would replace the script, an input, an output, the other report, or any unrelated file. */
export function checkReportPaths(
  script: string | undefined,
  plan: Plan,
  reports: { readonly stats?: string; readonly rejects?: string },
): void {
  if (reports.stats === undefined && reports.rejects === undefined) return;
  const uses = filesReadBy(plan, script);
  for (const sink of plan.sinks) {
    for (const path of connectorOf(sink, plan).localPaths?.('sink') ?? []) uses.set(path, `the file of ${sink.name}`);
  }
  for (const [flag, path] of [
    ['--stats', reports.stats],
    ['--rejects', reports.rejects],
  ] as const) {
    if (path === undefined) continue;
    const kind = kindOf(path);
    if (kind === 'device') continue;
    const use = kind === 'folder' ? 'a folder' : uses.get(followLinks(path));
    if (use !== undefined) throw scriptError(`${flag} would overwrite ${path}, which is ${use}; name another file`);
    uses.set(followLinks(path), `the file of ${flag}`);
  }
  if (reports.stats !== undefined) refuseOtherFile('stats', reports.stats);
}

function kindOf(path: string): 'file' | 'folder' | 'device' {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    return found === undefined || found.isFile() ? 'file' : found.isDirectory() ? 'folder' : 'device';
  } catch (error) {
    throw fileFault('write', path, error);
  }
}

export function writeStats(path: string, stats: Stats): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${JSON.stringify(stats, null, 2)}\n`);
  } catch (error) {
    throw fileFault('write', path, error);
  }
}
