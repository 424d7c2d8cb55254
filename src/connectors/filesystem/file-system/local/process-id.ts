import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { systemCodeOf } from '../../../local-disk.js';

/** A process, as another one can look for it. */
export interface ProcessId {
  readonly host: string;
  /** Stands for the host, its boot and the pid namespace: a pid means something only to those who share these. */
  readonly space: string;
  readonly pid: number;
  /** In ticks since the boot, where the system tells. It shows that a pid has been given out again. */
  readonly start?: string;
}

let own: ProcessId | undefined;

export function thisProcess(): ProcessId {
  if (own !== undefined) return own;
  const [host, pid] = [hostname(), process.pid];
  const boot = fromProc(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
  const namespace = fromProc(() => readlinkSync('/proc/self/ns/pid'));
  const space = createHash('sha256').update([host, boot, namespace].join()).digest('hex').slice(0, 12);
  return (own = { host, space, pid, start: statusOf(pid)?.start });
}

/** For a process in the same space as this one. */
export function isAlive({ pid, start }: Pick<ProcessId, 'pid' | 'start'>): boolean {
  const status = statusOf(pid);
  if (status !== undefined) return status.state !== 'Z' && (start === undefined || start === status.start);
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) !== 'ESRCH';
  }
}

function statusOf(pid: number): { state: string; start: string } | undefined {
  const line = fromProc(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  // The fields after the command's name, which may hold anything, are the third and on.
  const fields = line?.slice(line.lastIndexOf(')') + 2).split(' ');
  return fields && { state: fields[0], start: fields[19] };
}

/** Undefined where there is no such entry, as on any system but Linux. */
function fromProc(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
