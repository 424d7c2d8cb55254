import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { stateFolders } from '../../backends/registry.js';
import { taskFolderName } from '../../backends/task-folders.js';
import type { Backend } from '../../state/backends/backend.js';
import { MemoryBackend } from '../../state/backends/memory.js';
import { AsofError } from '../../types/errors.js';
import { APPLIED, type Applied, appliedOf } from './restore.js';

export interface OpenCopy {
  readonly backend: Backend;
  /** Absent while it is empty. */
  readonly applied: Applied | undefined;
}

const HANDOVER_MS = 2000;

/** Where this process keeps a task's state. It outlasts the task's changes between running and standby. */
export class LocalCopy {
  readonly #dir: string | undefined;
  readonly #task: number;
  #memory = new MemoryBackend();
  /** Which of the task's folders it has used. */
  #copy: number | undefined;

  /** `dir` is the application's folder on this machine. Without one, state is kept in memory. */
  constructor(dir: string | undefined, task: number) {
    this.#dir = dir;
    this.#task = task;
  }

  /** Whether opening it may take a folder that another instance on this machine is about to open. */
  get mayCompete(): boolean {
    return this.#dir !== undefined && this.#copy === undefined;
  }

  /** The one place where a task gets its back end: empty, unless what it holds is valid. One user at a time. */
  async open(isValid: (applied: Applied) => boolean, checkWanted: () => void): Promise<OpenCopy> {
    for (;;) {
      const backend = this.#dir === undefined ? this.#memory : await this.#openFolder(this.#dir, checkWanted);
      const applied = appliedOf(await backend.get(APPLIED.map, APPLIED.key));
      if (applied === undefined || isValid(applied)) return { backend, applied };
      await backend.close();
      if (this.#dir === undefined) this.#memory = new MemoryBackend();
      else await rm(join(this.#dir, taskFolderName(this.#task, this.#copy)), { recursive: true, force: true });
    }
  }

  async #openFolder(dir: string, checkWanted: () => void): Promise<Backend> {
    const deadline = performance.now() + HANDOVER_MS;
    for (let copy = this.#copy ?? 1; ; ) {
      try {
        const backend = await stateFolders.open(join(dir, taskFolderName(this.#task, copy)));
        this.#copy = copy;
        return backend;
      } catch (error) {
        // Instances on one machine may share the folder. The last owner lets go at once, unless it is paused.
        if (!(error instanceof AsofError && error.message.includes('already in use'))) throw error;
        checkWanted();
        if (performance.now() > deadline) copy++;
      }
    }
  }
}
