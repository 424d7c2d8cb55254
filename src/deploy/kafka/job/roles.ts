/** What a member tells the leader of its script. Members of format version 1 tell nothing. */
export interface Standing {
  /** The id of its application's job log. */
  readonly job: string;
  readonly revision: number;
  /** The earliest revision that may work, as far as it knows. */
  readonly floor: number;
  /** The number of tasks that its script asks for, if the application has another. */
  readonly wantedTasks?: number;
  readonly drains?: boolean;
}

/**
 * - `work`: it shares the tasks with the others that do;
 * - `drain`, `rescale`: it gets all tasks, to do that;
 * - `wait`: it gets none while another rescales, or because its script is `outdated`;
 * - `stop`: it is to end, as another drains the application;
 * - `refused`: it is of another application.
 */
export type Role = 'work' | 'drain' | 'rescale' | 'wait' | 'outdated' | 'stop' | 'refused';

export function getsTasks(role: Role): boolean {
  return role === 'work' || role === 'drain' || role === 'rescale';
}

/** What an operator should know of a member's role. */
export function noticeOf(role: Role, { wantedTasks }: Standing): string | undefined {
  const notices: Partial<Record<Role, string>> = {
    work:
      wantedTasks === undefined
        ? undefined
        : `the number of tasks becomes ${wantedTasks} once all instances ask for that`,
    drain: 'joining the events that have come',
    rescale: `dealing the state out to ${wantedTasks} tasks`,
    wait: `waiting while another instance deals the state out to ${wantedTasks} tasks`,
    outdated:
      'an edited script has taken over, beside which this one cannot work; restart this instance with that script',
    stop: 'stopping, as the application is being drained',
  };
  return notices[role];
}

interface Candidate {
  readonly generation: number;
  readonly running: readonly number[];
  readonly shape: string;
  readonly standing?: Standing;
}

export function rolesOf(members: readonly Candidate[]): Role[] {
  const ranked = members.toSorted((a, b) => b.generation - a.generation || b.running.length - a.running.length);
  const standings = ranked.flatMap(({ standing }) => standing ?? []);
  // An earlier release can neither stand aside nor be stopped.
  if (standings.length < members.length)
    return members.map(({ standing, shape }) => (standing?.drains || shape !== ranked[0].shape ? 'refused' : 'work'));

  const own = standings.filter(({ job }) => job === standings[0].job);
  const floor = Math.max(...own.map((standing) => standing.floor));
  const current = own.filter(({ revision }) => revision >= floor);
  const drainer = current.find(({ drains }) => drains);
  const wanted = current.at(0)?.wantedTasks;
  const rescales = wanted !== undefined && current.every(({ wantedTasks }) => wantedTasks === wanted);
  return members.map(({ standing }): Role => {
    if (standing === undefined || !own.includes(standing)) return 'refused';
    if (drainer !== undefined) return standing === drainer ? 'drain' : 'stop';
    if (!current.includes(standing)) return 'outdated';
    if (!rescales) return 'work';
    return standing === current[0] ? 'rescale' : 'wait';
  });
}
