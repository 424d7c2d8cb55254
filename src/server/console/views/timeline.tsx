import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { Field, submitted } from '../parts/field.js';
import { Empty, Problem } from '../parts/notices.js';
import { hasVersions, StorePicker } from '../parts/store-picker.js';
import { keyHintOf } from '../parts/value.js';
import { addressOf, go } from '../route.js';
import { ask, askAnywhere, joinNamesOf, type Subject } from '../timeline/ask.js';
import { Axis } from '../timeline/axis.js';
import { labellerOf, Verdict, Versions, verdictOf } from '../timeline/findings.js';
import { scaleOf } from '../timeline/scale.js';
import { useAnswer } from '../use-answer.js';
import type { ViewProps } from './view.js';

const NONE = 'This pipeline has no versioned table or store, so no key has a timeline.';
/** Starts the parameters that hold the event's own columns. */
const EVENT = 'event.';
const WANTED_COLUMN = /--event (.+?)=VALUE/g;

export function TimelineView(props: ViewProps): JSX.Element {
  return (
    <StorePicker {...props} view="timeline" offers={hasVersions} none={NONE}>
      {(store) => <Timeline {...props} store={store} />}
    </StorePicker>
  );
}

function Timeline({ run, route: { params, adjust }, store }: ViewProps & { store: StoreInfo }): JSX.Element {
  const scale = scaleOf(store);
  const joins = (run.status ? joinNamesOf(run.status) : []).filter((each) => each.store === store.name);
  const join = joins.find(({ label }) => label === params.join) ?? joins.at(0);
  const key = store.key.length === 0 ? '[]' : params.key;
  const given = Object.keys(params).flatMap((name) => (name.startsWith(EVENT) ? name.slice(EVENT.length) : []));
  const subject: Subject | undefined =
    key === undefined
      ? undefined
      : {
          store: store.name,
          key,
          join,
          isJoined: store.kind === 'table' && run.connection !== 'state-only',
          event: given.map((name) => `${name}=${params[EVENT + name]}`),
        };
  const [refreshes, setRefreshes] = useState(0);
  const { value, refusal, isLoading } = useAnswer([subject, params.at, params.reason, refreshes], async () => {
    if (subject === undefined) return undefined;
    const asking = scale && !params.at ? askAnywhere(subject, scale, params.reason) : ask(subject, params.at);
    return { key, finding: await asking };
  });
  const finding = value?.key === key ? value?.finding : undefined;
  const at = params.at ?? finding?.at;
  const wanted = finding?.explanation?.warnings.flatMap((line) =>
    Array.from(line.matchAll(WANTED_COLUMN), ([, name]) => name),
  );
  const move = (to: string): void => adjust({ at: to, reason: undefined });
  const submit = (event: Event): void => {
    setRefreshes(refreshes + 1);
    // An empty field leaves a key that is the empty string as it is.
    go('timeline', { store: store.name, key: key === '' ? key : undefined, ...submitted(event) });
  };
  return (
    <>
      <h1 class="unseen">Timeline in {store.name}</h1>
      <form class="card fields" onSubmit={submit}>
        {store.key.length > 0 && <Field name="key" label="Key" value={key} hint={keyHintOf(store)} />}
        {scale && <Field name="at" label="Time" value={at} hint={scale.hint} class="time" />}
        {joins.length > 1 && (
          <label>
            Join
            <select name="join" value={join?.label} onChange={(event) => adjust({ join: event.currentTarget.value })}>
              {joins.map(({ label }) => (
                <option key={label} value={label}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        )}
        {[...new Set([...given, ...(wanted ?? [])])].map((name) => (
          <Field key={name} name={EVENT + name} label={`The event's ${name}`} value={params[EVENT + name]} />
        ))}
        <button type="submit" class="primary">
          Show
        </button>
      </form>
      {refusal && <Problem refusal={refusal} />}
      {key === undefined && (
        <Empty>
          Type a key, or pick one <a href={addressOf('stores', { store: store.name })}>from the store</a>.
        </Empty>
      )}
      {key !== undefined && !finding && !refusal && <Empty>Loading…</Empty>}
      {finding && (
        <section class="card stack" aria-label="Timeline" aria-busy={isLoading}>
          {scale && at !== undefined && finding.versions.length > 0 && (
            <Axis
              scale={scale}
              versions={finding.versions}
              labelOf={labellerOf(store, finding.versions)}
              at={at}
              verdict={verdictOf(finding)}
              onMove={move}
            />
          )}
          <Verdict finding={finding} scale={scale} />
        </section>
      )}
      {finding && finding.versions.length > 0 && (
        <Versions store={store} scale={scale} finding={finding} onMove={move} />
      )}
    </>
  );
}
