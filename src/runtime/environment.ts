import type { OperatorEnvironment } from '../operators/environment.js';
import type { Plan } from '../plan/plan.js';
import type { Settings } from '../plan/settings.js';
import type { DataType } from '../types/data-type.js';
import { timeZoneNamed, UTC } from '../types/time-zone.js';

/** What the expressions of a plan are evaluated in. */
export function environmentOf(plan: Plan, now: () => number = Date.now): OperatorEnvironment {
  const { settings, functions, aggregates, processors } = plan;
  return { timeZone: settings.timeZone, functions, aggregates, processors, now };
}

/** The greatest time of this type that would move the watermark of an endless source now. */
export function believableTimeIn(type: DataType, { timeZone, futureToleranceMs }: Settings): number {
  const limit = Date.now() + futureToleranceMs;
  return type.kind === 'timestamp-ltz' ? limit : (timeZoneNamed(timeZone) ?? UTC).toLocal(limit);
}
