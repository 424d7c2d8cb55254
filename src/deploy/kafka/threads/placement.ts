import type { TaskShare } from '../runner.js';

export interface PlacementOptions {
  readonly threadCount: number;
  /** The thread that has each task's local copy now. */
  readonly homes: ReadonlyMap<number, number>;
  /** Whether another thread can open that copy, as it cannot one in memory. */
  readonly canMove: boolean;
}

/** The share of each thread that gets one. Tasks are spread evenly, and as few as can be leave their thread. */
export function placeOnThreads(
  share: TaskShare,
  { threadCount, homes, canMove }: PlacementOptions,
): Map<number, TaskShare> {
  const threads = Array.from({ length: threadCount }, (_, number) => ({
    number,
    tasks: [] as number[],
    standbys: [] as number[],
  }));
  const place = (role: keyof TaskShare, quota: number): void => {
    const homeless = share[role].filter((task) => {
      const home = threads.at(homes.get(task) ?? threadCount);
      const stays = home !== undefined && home[role].length < quota;
      if (stays) home[role].push(task);
      return !stays;
    });
    for (const task of homeless) leastLoaded(threads)[role].push(task);
  };
  place('tasks', canMove ? Math.ceil(share.tasks.length / threadCount) : Infinity);
  place('standbys', Infinity);
  return new Map(threads.filter((thread) => loadOf(thread) > 0).map(({ number, ...own }) => [number, own]));
}

function loadOf({ tasks, standbys }: TaskShare): number {
  return tasks.length + standbys.length;
}

/** The main thread needs no start, so it is the first to get a task. It also commits, so it is the last to get another. */
function leastLoaded<Thread extends TaskShare>(threads: readonly Thread[]): Thread {
  const least = Math.min(...threads.map(loadOf));
  const candidates = threads.filter((thread) => loadOf(thread) === least);
  return candidates[least === 0 ? 0 : candidates.length - 1];
}
