import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { getData, storePath } from '../api.js';
import { type Data, itemsOf, memberOf, optionalText, textOf } from '../data.js';
import { Field, submitted } from '../parts/field.js';
import { Empty, Problem } from '../parts/notices.js';
import { hasVersions, StorePicker } from '../parts/store-picker.js';
import { keyHintOf, spell, Value, ValueCells, ValueHeads, valueColumnsOf } from '../parts/value.js';
import { addressOf, go, type RouteParams } from '../route.js';
import { scaleOf } from '../timeline/scale.js';
import { useAnswer } from '../use-answer.js';
import { counted } from '../words.js';
import type { ViewProps } from './view.js';

const PAGE_ENTRIES = '50';
const NONE =
  'This pipeline has no stores. A table becomes one when a temporal join looks it up, and a view when it aggregates.';

export function StoresView(props: ViewProps): JSX.Element {
  return (
    <StorePicker {...props} view="stores" none={NONE}>
      {(store) => <Browser store={store} params={props.route.params} />}
    </StorePicker>
  );
}

function Browser({ store, params }: { store: StoreInfo; params: RouteParams }): JSX.Element {
  const { from, to, prefix, at, timeFrom, timeTo, reverse, cursor } = params;
  const selection = { from, to, prefix, at, timeFrom, timeTo, reverse };
  const [refreshes, setRefreshes] = useState(0);
  const {
    value: page,
    refusal,
    isLoading,
  } = useAnswer([selection, cursor, refreshes], async (signal) =>
    getData(storePath(store.name, 'entries'), { ...selection, cursor, limit: PAGE_ENTRIES }, signal),
  );
  // A cursor leads only forward, so the way back is remembered.
  const cursorsBefore = useRef(new Map<string, string | undefined>()).current;
  const next = page === undefined ? undefined : optionalText(page, 'cursor');
  const entries = page === undefined ? [] : itemsOf(page, 'entries');
  const turn = (target: string | undefined): void => go('stores', { store: store.name, ...selection, cursor: target });
  const turnOn = (): void => {
    if (next === undefined || isLoading) return;
    cursorsBefore.set(next, cursor);
    turn(next);
  };
  const submit = (event: Event): void => {
    const address = addressOf('stores', { store: store.name, ...submitted(event) });
    if (address === location.hash) setRefreshes(refreshes + 1);
    else location.hash = address;
  };
  const scale = scaleOf(store);
  const keyHint = keyHintOf(store);
  const isNarrowed = [from, to, prefix, at, timeFrom, timeTo].some(Boolean);
  return (
    <>
      <h1 class="unseen">Store {store.name}</h1>
      <form class="card fields" onSubmit={submit}>
        <Field name="from" label="From key" value={from} hint={keyHint} />
        <Field name="to" label="To key" value={to} hint={keyHint} />
        <Field name="prefix" label="Prefix" value={prefix} />
        {scale && hasVersions(store) && <Field name="at" label="As of" value={at} hint="current" class="time" />}
        {scale && !hasVersions(store) && (
          <>
            <Field name="timeFrom" label="From time" value={timeFrom} hint={scale.hint} class="time" />
            <Field name="timeTo" label="To time" value={timeTo} hint={scale.hint} class="time" />
          </>
        )}
        <label class="check">
          <input key={reverse} type="checkbox" name="reverse" value="true" defaultChecked={reverse === 'true'} />
          Last first
        </label>
        <button type="submit" class="primary">
          Show
        </button>
      </form>
      {refusal && <Problem refusal={refusal} />}
      {page === undefined && !refusal && <Empty>Loading…</Empty>}
      {page !== undefined && (
        <section class="card stack" aria-label="Entries" aria-busy={isLoading}>
          <div class="line">
            <span class="muted" role="status">
              {counted(entries.length, 'entry', 'entries')}
              {next === undefined ? cursor && ', the last' : ', and more follow'}
            </span>
            <span class="buttons">
              <button type="button" aria-disabled={!cursor} onClick={() => cursor && turn(cursorsBefore.get(cursor))}>
                {cursor && !cursorsBefore.has(cursor) ? 'First' : 'Previous'}
              </button>
              <button type="button" aria-disabled={next === undefined} onClick={turnOn}>
                Next
              </button>
            </span>
          </div>
          {entries.length > 0 ? (
            <Entries store={store} entries={entries} at={at} />
          ) : (
            <Empty>{isNarrowed ? 'Nothing is in this range.' : 'This store is empty.'}</Empty>
          )}
        </section>
      )}
    </>
  );
}

function Entries({ store, entries, at }: { store: StoreInfo; entries: Data[]; at: string | undefined }): JSX.Element {
  const columns = valueColumnsOf(store);
  const scale = scaleOf(store);
  const versioned = { validFrom: 'valid from', validTo: 'valid to' };
  const bounds = Object.entries(scale ? (hasVersions(store) ? versioned : { start: 'start', end: 'end' }) : {});
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label="Table">
      <table>
        <thead>
          <tr>
            <th scope="col">{keyHintOf(store).replace(/^\[\]$/, 'key')}</th>
            {bounds.map(([name, title]) => (
              <th key={name} scope="col">
                {title}
              </th>
            ))}
            <ValueHeads columns={columns} />
          </tr>
        </thead>
        <tbody>
          {entries.map((entry, index) => {
            const key = memberOf(entry, 'key');
            return (
              <tr key={`${index} ${spell(key)}`}>
                <th scope="row">
                  {hasVersions(store) ? (
                    <a class="data long" href={addressOf('timeline', { store: store.name, key: textOf(key), at })}>
                      {spell(key)}
                    </a>
                  ) : (
                    <Value data={key} />
                  )}
                </th>
                {bounds.map(([name]) => {
                  const time = optionalText(entry, name);
                  return (
                    <td key={name} class="data muted">
                      {time === undefined ? 'open' : scale?.show(time)}
                    </td>
                  );
                })}
                <ValueCells columns={columns} value={memberOf(entry, 'value')} />
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
