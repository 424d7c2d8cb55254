import { inspect } from 'node:util';
import { objectReader, type PlainRow, rowFromJavaScript } from '../../formats/objects.js';
import type { ProgramHost, ProgramInstance, TimeDomain } from '../../operators/process/program.js';
import { shortened } from '../../runtime/words.js';
import { show } from '../../state/codecs/codec.js';
import type { StoreFactory } from '../../state/stores/stores.js';
import { type Batch, CHANGE_KINDS } from '../../types/batch.js';
import { type Field, isMoment } from '../../types/data-type.js';
import { AsofError, messageOf, scriptError } from '../../types/errors.js';
import { timeZoneNamed, UTC } from '../../types/time-zone.js';
import type { MaybePromise, Value } from '../../types/value.js';
import { durationMs } from '../builder/syntax.js';
import { refuseUnknownOptions } from '../known-options.js';
import type { AnyRow, Schema } from '../schema.js';
import type { ProcessorBase, ProcessorContext, ProcessorHooks, ProcessorTime, RowHook } from './types.js';

/** By {@link RowKind}. */
const EXCERPT_CHARS = 400;

interface Shape {
  readonly name: string;
  readonly fields: readonly Field[];
  /** Absent if it has one input, and so one hook. */
  readonly inputNames: readonly string[] | undefined;
  /** For each input, the columns that it is partitioned by. */
  readonly keyColumns: readonly (readonly string[])[];
}

/** @internal A user's processor in one task: gives it objects, checks what it does, and says where it failed. */
export class RunningProcessor implements ProgramInstance {
  readonly #shape: Shape;
  readonly #host: ProgramHost;
  readonly #readers: readonly ((batch: Batch, row: number) => PlainRow)[];
  /** For each input, the batch whose keys have been offered to the stores. */
  readonly #prefetched: Batch[] = [];
  #hooks: ProcessorHooks<unknown> = { onRow: undefined };
  #rowHooks: readonly RowHook<AnyRow>[] = [];
  #phase: 'opening' | 'hook' | 'between' = 'opening';

  private constructor(shape: Shape, host: ProgramHost) {
    this.#shape = shape;
    this.#host = host;
    this.#readers = host.inputs.map(objectReader);
  }

  static async open(
    processor: ProcessorBase<Schema, unknown>,
    shape: Shape,
    host: ProgramHost,
  ): Promise<RunningProcessor> {
    const running = new RunningProcessor(shape, host);
    try {
      running.#adopt(await processor.open(running.#context()));
    } catch (error) {
      throw running.#failure('as it opened', error);
    }
    running.#phase = 'between';
    return running;
  }

  row(input: number, batch: Batch, row: number, time: number | undefined, late: boolean): MaybePromise<void> {
    if (this.#prefetched[input] !== batch) {
      this.#prefetched[input] = batch;
      const fetching = this.#host.prefetch(() => this.#keysOf(input, batch));
      if (fetching !== undefined) return fetching.then(() => this.row(input, batch, row, time, late));
    }
    const info = { time: time ?? Number.NaN, kind: CHANGE_KINDS[batch.kinds?.[row] ?? 0], late };
    const read = this.#readers[input];
    return this.#call(
      () => this.#rowHooks[input](read(batch, row), info),
      () => {
        const name = this.#shape.inputNames?.[input];
        const text = inspect(read(batch, row), { breakLength: Infinity, compact: true, depth: 3 });
        return `on the row ${shortened(text, EXCERPT_CHARS)}${name === undefined ? '' : ` of ${name}`}`;
      },
    );
  }

  timer(on: TimeDomain, key: string, time: number): MaybePromise<void> {
    return this.#call(
      () => this.#hooks.onTimer?.({ key, time, on }),
      () => `on the timer ${show(key)} at ${time}`,
    );
  }

  end(): MaybePromise<void> {
    return this.#call(
      () => this.#hooks.onEnd?.(),
      () => 'at the end of its input',
    );
  }

  async close(): Promise<void> {
    try {
      await this.#hooks.close?.();
    } catch (error) {
      throw this.#failure('as it closed', error);
    }
  }

  #keysOf(input: number, batch: Batch): unknown[] {
    const columns = this.#shape.keyColumns[input];
    if (columns.length === 0) return [];
    const keys = Array.from({ length: batch.length }, (_, row) => {
      const values = this.#readers[input](batch, row);
      return columns.map((name) => values[name]);
    });
    return keys.filter((parts) => !parts.includes(null)).map((parts) => (parts.length === 1 ? parts[0] : parts));
  }

  #call(hook: () => unknown, place: () => string): MaybePromise<void> {
    this.#phase = 'hook';
    try {
      const result = hook();
      if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then === 'function')
        return this.#finish(result, place);
    } catch (error) {
      throw this.#failure(place(), error);
    }
    this.#phase = 'between';
    return undefined;
  }

  async #finish(pending: unknown, place: () => string): Promise<void> {
    try {
      await pending;
    } catch (error) {
      throw this.#failure(place(), error);
    }
    this.#phase = 'between';
  }

  #failure(place: string, cause: unknown): AsofError {
    const isOurs = cause instanceof AsofError && (this.#phase === 'opening' || cause.code !== 'script');
    const message = `the processor ${this.#shape.name} failed ${place}: ${messageOf(cause)}`;
    this.#phase = 'between';
    return new AsofError(isOurs ? cause.code : 'evaluation', message, { cause });
  }

  #adopt(hooks: ProcessorHooks<unknown>): void {
    const { inputNames } = this.#shape;
    if (typeof hooks !== 'object' || hooks === null)
      throw scriptError('`open` must return hooks, as in { onRow(row) { ... } }');
    // An instance of a class has fields of its own.
    if (Object.getPrototypeOf(hooks) === Object.prototype) {
      refuseUnknownOptions(hooks, ['onRow', 'onTimer', 'onEnd', 'close']);
    }
    const bound = (owner: unknown, name: string, path: string): RowHook<AnyRow> => {
      const hook = (owner as Record<string, unknown> | undefined)?.[name];
      if (typeof hook !== 'function')
        throw scriptError(`\`open\` must return a function \`${path}\`, got ${show(hook)}`);
      return (hook as RowHook<AnyRow>).bind(owner);
    };
    this.#hooks = hooks;
    this.#rowHooks = inputNames?.map((name) => bound(hooks.onRow, name, `onRow.${name}`)) ?? [
      bound(hooks, 'onRow', 'onRow'),
    ];
  }

  #context(): ProcessorContext<AnyRow> {
    const host = this.#host;
    const valuesOf = rowConverter(this.#shape.fields, host.timeZone);
    const stores = (): StoreFactory => {
      this.#expect('opening', 'a store is opened in `open`, and not later');
      return host.stores;
    };
    return {
      stores: {
        keyValue: (name, options) => stores().keyValue(name, options),
        versioned: (name, options) => stores().versioned(name, options),
        window: (name, options) => stores().window(name, options),
        session: (name, options) => stores().session(name, options),
      },
      eventTime: this.#timeOf('eventTime', () => host.eventTime.now),
      clock: this.#timeOf('clock', () => host.now()),
      forward: (row) => {
        this.#expect(
          'hook',
          'forward can only be called while a hook runs, and not in `open`; await all that a hook starts',
        );
        host.forward(valuesOf(row));
      },
      count: (name, amount = 1) => {
        if (typeof name !== 'string' || !(Number.isFinite(amount) && amount >= 0))
          throw scriptError(
            `\`count\` takes a name and an amount of at least 0, got ${show(name)} and ${show(amount)}`,
          );
        host.count(name, amount);
      },
    };
  }

  #timeOf(on: TimeDomain, now: () => number): ProcessorTime {
    const timeline = this.#host[on];
    const checkedKey = (key: string): string => {
      if (this.#phase === 'between')
        throw scriptError('timers can only be changed while a hook runs; await all that a hook starts');
      if (typeof key !== 'string') throw scriptError(`a timer's key must be a string, got ${show(key)}`);
      return key;
    };
    return {
      now,
      setTimer: (key, time) => {
        if (!Number.isFinite(time))
          throw scriptError(`a timer's time must be a number of epoch milliseconds, got ${show(time)}`);
        if (this.#phase === 'hook' && this.#hooks.onTimer === undefined)
          throw scriptError('a timer needs the hook `onTimer`; add it');
        timeline.timers.set(checkedKey(key), time);
      },
      cancelTimer: (key) => timeline.timers.cancel(checkedKey(key)),
      every: (interval, tick) => {
        this.#expect(
          'opening',
          'a schedule is made in `open`, so that it comes back after a restart; later, set a timer',
        );
        const intervalMs = durationMs(interval, "a schedule's interval");
        if (intervalMs === 0 || typeof tick !== 'function')
          throw scriptError('`every` takes an interval of at least 1 ms, and a function');
        return timeline.every(intervalMs, (time) =>
          this.#call(
            () => tick(time),
            () => `on its tick at ${time}`,
          ),
        );
      },
    };
  }

  #expect(phase: 'opening' | 'hook', problem: string): void {
    if (this.#phase !== phase) throw scriptError(problem);
  }
}

/** A number in a column of local times counts as the times that hooks are given do: from 1970 on the local calendar. */
function rowConverter(fields: readonly Field[], timeZone: string): (row: AnyRow) => Value[] {
  const zone = timeZoneNamed(timeZone) ?? UTC;
  const local = zone === UTC ? [] : fields.filter(({ type }) => isMoment(type) && type.kind !== 'timestamp-ltz');
  return (row) => {
    const values = rowFromJavaScript(row, fields, zone);
    for (const field of local) {
      if (typeof row[field.name] === 'number') [values[fields.indexOf(field)]] = rowFromJavaScript(row, [field], UTC);
    }
    return values;
  };
}
