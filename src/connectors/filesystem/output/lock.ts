import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AsofError } from '../../../types/errors.js';
import { attempt, shownPath } from '../../local-disk.js';
import { readText } from '../file-system/file-system.js';
import { isAlive, type ProcessId, thisProcess } from '../file-system/local/process-id.js';
import type { Target } from './target.js';

const HEARTBEAT_MS = 5000;
/** A holder whose process cannot be seen from here counts as dead after this long without a heartbeat. */
const SILENCE_MS_MAX = 30_000;
/** For steps that take a moment: between making a file and filling it, and breaking a lock. */
const MOMENT_MS = 2000;
const RETRY_MS = 20;

export interface LockTerms {
  /** Whether it is held only to look or to publish, so that others wait for it and are not refused. */
  readonly isBrief: boolean;
  /** Stands for the run's state. That has a lock of its own, so an earlier holder with the same one is gone. */
  readonly state?: string;
}

type Holder = ProcessId & LockTerms & { readonly nonce: string };

/** Makes a run the one writer of an output. It is a file, as Node has no locks and outputs lie on shared disks too. */
export class OutputLock {
  readonly #target: Target;
  readonly #text: string;
  readonly #heartbeat: NodeJS.Timeout;

  static async acquire(target: Target, terms: LockTerms): Promise<OutputLock> {
    const { fileSystem, lockPath } = target;
    const text = JSON.stringify({ ...thisProcess(), ...terms, nonce: randomUUID() } satisfies Holder);
    while (!(await fileSystem.create(lockPath, text))) {
      const found = await readText(fileSystem, lockPath);
      if (found === undefined) continue;
      const holder = holderIn(found);
      if (await isAbandoned(target, holder, terms)) {
        if (await breakLock(target, found)) continue;
      } else if (holder !== undefined && !holder.isBrief) {
        throw inUse(target.path, holder);
      }
      await sleep(RETRY_MS * (1 + Math.random()));
    }
    return new OutputLock(target, text);
  }

  private constructor(target: Target, text: string) {
    this.#target = target;
    this.#text = text;
    this.#heartbeat = setInterval(() => void this.#beat(), HEARTBEAT_MS).unref();
  }

  /** A run that was suspended for long may have been taken for dead. */
  async check(): Promise<void> {
    if (await this.#isHeld()) return;
    throw new AsofError(
      'output',
      `cannot write ${shownPath(this.#target.path)}: this run's lock on it was removed or taken over; ` +
        'make sure that no other run writes there, and run again',
    );
  }

  async release(): Promise<void> {
    clearInterval(this.#heartbeat);
    const { fileSystem, path, lockPath } = this.#target;
    await attempt('write', path, async () => {
      if (await this.#isHeld()) await fileSystem.remove(lockPath);
    });
  }

  async #isHeld(): Promise<boolean> {
    return (await readText(this.#target.fileSystem, this.#target.lockPath)) === this.#text;
  }

  async #beat(): Promise<void> {
    try {
      if (await this.#isHeld()) await this.#target.fileSystem.touch(this.#target.lockPath);
    } catch {
      // The next check reports a lock that was lost for it.
    }
  }
}

/** Undefined while the file is being filled. */
function holderIn(text: string): Holder | undefined {
  try {
    return (JSON.parse(text) as Holder | null) ?? undefined;
  } catch {
    return undefined;
  }
}

async function ageMsOf({ fileSystem }: Target, path: string): Promise<number> {
  const status = await fileSystem.stat(path);
  return status ? Math.abs(Date.now() - status.modifiedAtMs) : 0;
}

async function isAbandoned(target: Target, holder: Holder | undefined, { state }: LockTerms): Promise<boolean> {
  if (holder === undefined) return (await ageMsOf(target, target.lockPath)) > MOMENT_MS;
  if (state !== undefined && holder.state === state) return true;
  if (holder.space === thisProcess().space) return !isAlive(holder);
  return (await ageMsOf(target, target.lockPath)) > SILENCE_MS_MAX;
}

/** One at a time, or the slower of two would remove the lock that the faster has just made. False if another is at it. */
async function breakLock(target: Target, abandoned: string): Promise<boolean> {
  const { fileSystem, lockPath } = target;
  const turn = `${lockPath}-break`;
  if (!(await fileSystem.create(turn, ''))) {
    if ((await ageMsOf(target, turn)) > MOMENT_MS) await fileSystem.remove(turn);
    return false;
  }
  if ((await readText(fileSystem, lockPath)) === abandoned) await fileSystem.remove(lockPath);
  await fileSystem.remove(turn);
  return true;
}

function inUse(output: string, { host, space, pid }: Holder): AsofError {
  const isNear = space === thisProcess().space;
  const lapse = isNear ? '' : `. If it was killed, its lock lapses within ${SILENCE_MS_MAX / 1000} s`;
  return new AsofError(
    'output',
    `cannot write ${shownPath(output)}: another run (process ${pid}${isNear ? '' : ` on ${host}`}) is writing it; ` +
      `wait for that one, stop it, or write to another path${lapse}`,
  );
}
