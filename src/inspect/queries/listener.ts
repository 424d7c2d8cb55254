import type { Plan } from '../../plan/plan.js';
import type { Status } from '../../runtime/status.js';
import type { Queries } from './queries.js';

// What the library and the command know of the server, which is loaded only when it is asked for.

export interface ListenOptions {
  /** Serves REST at `[HOST:]PORT`. The host is 127.0.0.1 unless given, and port 0 takes a free one. */
  readonly listen?: number | string;
  /** Requests must carry it as a bearer token. By default `ASOF_TOKEN`. Any address but loopback needs one. */
  readonly token?: string;
  /** The `HOST[:PORT]` at which other instances reach this one, if it is not the one that it listens on. */
  readonly advertise?: string;
}

/** What a server answers for. */
export interface Served {
  readonly queries: Queries;
  /** Absent where another process runs the pipeline. */
  readonly status?: () => Status;
  readonly plan?: Plan;
  /** The folder of its state. */
  readonly dir?: string;
}

export interface Address {
  readonly url: string;
  /** All instances of an application have the same. */
  readonly token: string | undefined;
}

export interface Listener {
  /** With the port that was taken. */
  readonly url: string;
  readonly advertised: Address;
  /** Until then it answers that it is not ready. */
  serve(served: Served): void;
  close(): Promise<void>;
}

export interface ServerOptions extends ListenOptions {
  onWarning?(message: string): void;
}
