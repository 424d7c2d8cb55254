import type { FormatSpec } from '../formats/format.js';
import type { DataType, Field } from '../types/data-type.js';

/** All that planning and the runtime know of a table's connector. It is plain data, and holds no secret. */
export interface Capabilities {
  /** For plans and messages, such as `clicks.csv (csv)`. */
  readonly description: string;
  /** Whether reading it comes to an end. */
  readonly bounded: boolean;
  /** It counts as endless only because the program did not say whether it ends. */
  readonly isEndlessByDefault?: boolean;
  /** Whether it can be read more than once, as a pipe cannot. */
  readonly replayable: boolean;
  /** Whether it gives or takes row kinds other than inserts. */
  readonly updating: boolean;
  /** Whether its rows are the events of change capture. It then gives `CHANGE_EVENT`, and takes retractions. */
  readonly capturesChanges?: boolean;
  /**
   * What becomes of rows that are written to it. A later run can take them back, or they are there for good. If neither,
   * as on the screen, they are only shown.
   */
  readonly output?: 'revocable' | 'permanent';
  /** Whether only one process can write it, so that a plan which does cannot be spread over machines. */
  readonly hasOneWriter?: boolean;
  /** The keys of `METADATA` columns, besides `SPLIT_RANK` and `POSITION`. */
  readonly metadata: ReadonlyMap<string, DataType>;
  /** The declared columns, if the rows are kept outside the program and so outlast an edit of the script. */
  readonly fields?: readonly Field[];
  /** Absent if stored state can know the table only by its name. */
  readonly identity?: TableIdentity;
  /** What messages call one of its splits. Absent if their names mean nothing to the user. */
  readonly splitNoun?: 'file' | 'partition' | 'split';
  /** Set if its rows are the contents of what is at a path, so that the same path and format give the same rows. */
  readonly contents?: { readonly path: string; readonly format: FormatSpec };
  /** Set if it is a partitioned log, which the processes of an application can share out and commit to. */
  readonly log?: PartitionedLog;
  /** Set if it can have a place of its own for bad rows: the option that names one, and whether the table gives it. */
  readonly deadLetters?: { readonly option: string; readonly isSet: boolean };
}

/** What stored state knows a table by, whatever the script calls it now. It is stored, so it must not be reworded. */
export interface TableIdentity {
  readonly place: string;
  /**
   * Set if its positions mean nothing elsewhere, as offsets do in another topic: the table is then the same only if it
   * keeps one of these. Empty if they are not known before it is read.
   */
  readonly topics?: readonly string[];
}

export interface PartitionedLog {
  readonly topics: readonly string[] | RegExp;
  /** Set if each record is known to be in the partition that the hash of this key gives. */
  readonly placedBy?: {
    readonly spec: FormatSpec;
    readonly fields: readonly Field[];
    /** Where each of `fields` is among the table's. */
    readonly indexes: readonly number[];
  };
}

/** Of something that takes rows and gives none. */
export function sinkCapabilities(description: string, updating: boolean): Capabilities {
  return { description, updating, bounded: true, replayable: true, metadata: new Map() };
}
