import { type Batch, takeRows, withColumns } from '../../types/batch.js';
import { floorTo } from '../../types/calendar.js';
import { numberColumn } from '../../types/column.js';
import { UTC } from '../../types/time-zone.js';
import type { WindowTime } from '../aggregate/spec.js';
import { layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { Combiner, type Combining, uncombined } from './combiner.js';
import { Timekeeper } from './timekeeper.js';
import { closingTimeIn, type FixedShape, startOfWindow, type WindowMark, windowZoneOf } from './window-mark.js';

/** A window table function. */
export interface Windowing {
  readonly mark: Pick<WindowMark, 'shape' | 'zoned'>;
  readonly time: WindowTime;
  /** `window_start`, `window_end` and `window_time`. */
  readonly made: readonly NamedColumn[];
  /** Where the rows come from, for those that are set aside. */
  readonly table: string;
  readonly combining?: Combining;
  /** Any of the input's columns, `made`, and the column of `combining`. */
  readonly output: readonly NamedColumn[];
}

/** A batch ends with the row that takes it past this many. */
const OUTPUT_ROWS_MAX = 16_384;

/** `TUMBLE`, `HOP` and `CUMULATE`: each row once for each of its windows, the earliest first. It keeps nothing. */
export function assignWindows(
  output: Output,
  context: OperatorContext,
  spec: Windowing,
  shape: FixedShape,
  input: readonly NamedColumn[],
): Operator {
  const timekeeper = new Timekeeper(context, spec.time, spec.table, input);
  const zone = windowZoneOf(spec.mark, context.env);
  const closingTimeOf = closingTimeIn(zone);
  const { combining } = spec;
  // A late row must be set aside as itself, and after a bounded run that a later one resumes, any row may be late.
  const mayCombine = combining !== undefined && !(combining.bounded && context.storage.resumable);
  const combiner = mayCombine ? new Combiner(combining, shape, layoutOf(input), context.env) : undefined;
  const positions = positionsIn(
    layoutOf([...input, ...(combining ? [combining.column] : []), ...spec.made]),
    layoutOf(spec.output),
  );
  const [hasStart, , hasTime] = spec.made.map(({ id }) => spec.output.some((column) => column.id === id));
  const { sizeMs, stepMs, offsetMs } = shape;

  function emit(batch: Batch, ends: Float64Array): Promise<void> {
    const starts = hasStart ? ends.map((end) => startOfWindow(shape, end)) : ends;
    const times = hasTime ? ends.map((end) => closingTimeOf(end) - 1) : ends;
    const nulls = new Uint8Array(ends.length);
    const made = [starts, ends, times].map((values) => numberColumn(nulls, values));
    return output.push(withColumns(batch, pickColumns([...batch.columns, ...made], positions)));
  }

  function tumble(batch: Batch, times: Float64Array): Promise<void> {
    const ends = new Float64Array(batch.length);
    for (let row = 0; row < ends.length; row++) ends[row] = floorTo(times[row] - offsetMs, sizeMs) + offsetMs + sizeMs;
    return emit(batch, ends);
  }

  async function repeat(batch: Batch, times: Float64Array): Promise<void> {
    let [rows, ends]: number[][] = [[], []];
    for (let row = 0; row < batch.length; row++) {
      const time = times[row] - offsetMs;
      const last = floorTo(time, shape.kind === 'hop' ? stepMs : sizeMs) + sizeMs;
      for (let end = last - floorTo(last - time - 1, stepMs); end <= last; end += stepMs) {
        rows.push(row);
        ends.push(end + offsetMs);
      }
      if (rows.length < OUTPUT_ROWS_MAX && row < batch.length - 1) continue;
      await emit(takeRows(batch, Int32Array.from(rows)), Float64Array.from(ends));
      [rows, ends] = [[], []];
    }
  }

  return {
    push(_, given) {
      const { batch, times } = timekeeper.read(given);
      const local = zone === UTC ? times : times.subarray(0, batch.length).map((time) => zone.toLocal(time));
      if (combining === undefined) return (shape.kind === 'tumble' ? tumble : repeat)(batch, local);
      const { watermark } = timekeeper.progress();
      const isTimely = batch.watermarks === null && times.subarray(0, batch.length).every((time) => time >= watermark);
      const combined = isTimely ? combiner?.combine(batch, local) : undefined;
      return combined ? repeat(combined.batch, combined.times) : repeat(uncombined(batch), local);
    },
    advance: (_, progress) => output.advance(timekeeper.progress(progress)),
    tick: () => output.advance(timekeeper.progress()),
  };
}
