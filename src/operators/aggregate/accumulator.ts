import type { Expr } from '../../expr/expression.js';
import type { SpillMaps } from '../../state/memory/spill-maps.js';
import type { Usage } from '../../state/memory/usage.js';
import type { Column } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import type { Span } from '../../types/errors.js';
import type { Value } from '../../types/value.js';

export interface OrderKey {
  readonly expr: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** One use of an aggregate function, its arguments already cast to what it takes. */
export interface AggregateCall {
  readonly function: AggregateReference;
  readonly args: readonly Expr[];
  readonly type: DataType;
  readonly distinct: boolean;
  readonly filter?: Expr;
  /** The order of the rows, for a function that minds it. Rows that tie are ordered by their values. */
  readonly order: readonly OrderKey[];
  /** Whether rows with a NULL argument count. */
  readonly keepsNulls: boolean;
  readonly span?: Span;
}

/** Names a function in a plan, with what planning needs to know of it. */
export interface AggregateReference {
  readonly name: string;
  /** Set if the user wrote it. */
  readonly external?: true;
  /** Whether the order of the rows matters. */
  readonly ordered?: boolean;
  /** What it does with NULL unless the call says. Absent if it always skips NULL. */
  readonly nulls?: 'ignore' | 'respect';
}

export function referenceTo({ name, external, ordered, nulls }: AggregateFunction): AggregateReference {
  return { name, external, ordered, nulls };
}

export interface AggregateFunction extends AggregateReference {
  readonly signature: string;
  /** Whether its accumulator sees to DISTINCT itself. */
  readonly handlesDistinct?: boolean;
  /** Casts the arguments and gives the type. Undefined if they do not fit. */
  bind(args: readonly Expr[], span: Span | undefined): { args: readonly Expr[]; type: DataType } | undefined;
  /** Without `retracts` no row is ever taken back, which often needs less state. */
  accumulator(call: AggregateCall, retracts: boolean): Accumulator;
}

/** A batch as one call sees it. */
export interface CallRows {
  readonly length: number;
  /** The arguments, and then the order keys. */
  readonly columns: readonly Column[];
  /** 1 at a row that does not count. */
  readonly skips: Uint8Array;
}

/** The states of many groups, each in a numbered slot. A slot starts empty. */
export interface SlotStates {
  /** Makes room for the slots below `capacity`. */
  grow(capacity: number): void;
  /** It shares nothing that changes later. What it gives is part of the stored format. */
  save(slot: number): Value;
  /** Adds all that went into a saved state. Merging into an empty slot restores it. */
  merge(slot: number, saved: Value): void;
  clear(slot: number): void;
  /** Adds the memory that it takes while the slots below `slotCount` are in use. */
  measure(usage: Usage, slotCount: number): void;
  /**
   * As `save`, for a slot that is cleared next, but what is large may move into `maps` and stay there. The result is
   * good for one `merge` into an empty slot of this object. Absent where `save` serves.
   */
  park?(slot: number, maps: SpillMaps): Value;
}

export function parked(states: SlotStates, slot: number, maps: SpillMaps): Value {
  return states.park ? states.park(slot, maps) : states.save(slot);
}

export type Sign = 1 | -1;

/** A result depends on which rows went in, and never on the order in which they were added, retracted or merged. */
export interface Accumulator extends SlotStates {
  /** Adds each row from `from` up to `to` to its slot, or retracts it. A negative slot leaves the row out. */
  update(rows: CallRows, slots: Int32Array, from: number, to: number, sign: Sign): void;
  /** Throws a `Fault` if there is none, as on overflow. */
  result(slot: number): Value;
}

export function grown(values: Float64Array, capacity: number): Float64Array;
export function grown(values: Int32Array, capacity: number): Int32Array;
export function grown(values: Float64Array | Int32Array, capacity: number): Float64Array | Int32Array {
  const larger = values instanceof Int32Array ? new Int32Array(capacity) : new Float64Array(capacity);
  larger.set(values);
  return larger;
}
