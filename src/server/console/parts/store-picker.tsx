import type { JSX } from 'preact';
import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { getStores } from '../api.js';
import { addressOf, type ViewName } from '../route.js';
import { useAnswer } from '../use-answer.js';
import type { ViewProps } from '../views/view.js';
import { KINDS } from '../words.js';
import { Empty, Problem } from './notices.js';

interface PickerProps extends ViewProps {
  readonly view: ViewName;
  readonly offers?: (store: StoreInfo) => boolean;
  /** Said where there is none to offer. */
  readonly none: string;
  readonly children: (store: StoreInfo) => JSX.Element;
}

/** The list of stores, beside a view of the one that the address names. */
export function StorePicker({ run, route, view, offers = () => true, none, children }: PickerProps): JSX.Element {
  const { value, refusal } = useAnswer(run.status?.phase, getStores);
  if (refusal) return <Problem refusal={refusal} />;
  if (value === undefined) return <Empty>Loading…</Empty>;
  const stores = value.filter(offers);
  if (stores.length === 0) return <Empty>{none}</Empty>;
  const wanted = route.params.store ?? (stores.find(({ kind }) => kind === 'table') ?? stores[0]).name;
  const chosen = stores.find(({ name }) => name === wanted);
  return (
    <div class="with-list">
      <nav class="list" aria-label="Stores">
        {stores.map(({ name, kind }) => (
          <a key={name} href={addressOf(view, { store: name })} aria-current={name === wanted ? 'true' : undefined}>
            <span class="data">{name}</span>
            <small>{KINDS[kind]}</small>
          </a>
        ))}
      </nav>
      <div class="stack" key={wanted}>
        {chosen ? children(chosen) : <Empty>There is no store “{wanted}” here. Choose one from the list.</Empty>}
      </div>
    </div>
  );
}

export function hasVersions({ kind }: StoreInfo): boolean {
  return kind === 'table' || kind === 'versioned';
}
