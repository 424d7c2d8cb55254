import type { MaybePromise } from '../../../types/value.js';

/**
 * Like an async function, but with an answer at once if no step has to wait. It lets a plan, which is made
 * synchronously, look at the local disk by the same code with which a run looks at any store.
 */
export type Coroutine<T> = Generator<Promise<unknown>, T, unknown>;

/** `yield* awaited(x)` is a coroutine's `await x`. */
export function* awaited<T>(value: MaybePromise<T>): Coroutine<T> {
  return value instanceof Promise ? ((yield value) as T) : value;
}

export function run<T>(coroutine: Coroutine<T>, step = coroutine.next()): MaybePromise<T> {
  if (step.done) return step.value;
  return step.value.then(
    (value) => run(coroutine, coroutine.next(value)),
    (error) => run(coroutine, coroutine.throw(error)),
  );
}
