import { readdir } from 'node:fs/promises';

const TASK_FOLDER = /^task-(\d+)(\.\d+)?$/;

/** A further copy is made only while another process holds the first. */
export function taskFolderName(task: number, copy = 1): string {
  return copy === 1 ? `task-${task}` : `task-${task}.${copy}`;
}

/** The names of the folders in `dir` that hold a task's state. */
export async function taskFolders(dir: string | undefined): Promise<string[]> {
  const names = dir === undefined ? [] : await readdir(dir).catch(() => []);
  return names.filter((name) => TASK_FOLDER.test(name));
}

/** The tasks of which `dir` holds state. */
export async function storedTasks(dir: string | undefined): Promise<number[]> {
  return (await taskFolders(dir)).map((name) => Number(TASK_FOLDER.exec(name)?.[1]));
}
