// The state has the names of the last run, and the script may have renamed a table since, or given its name to another.
import { scriptError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import type { Claim } from '../../runtime/claim/claim.js';
import { storedSignatureOf } from '../../runtime/claim/job-record.js';
import { type DimensionRecord, queryNameOf } from '../../runtime/manifest/manifest.js';

/** The stores that are made from the table which the script calls so. The first is the one whose key is meant. */
export function storesMadeFrom(name: string, records: readonly DimensionRecord[], claim: Claim): DimensionRecord[] {
  const rankOf = (record: DimensionRecord): number =>
    namesOf(record, claim).findIndex((each) => each.toLowerCase() === name.toLowerCase());
  const found = records.filter((record) => rankOf(record) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
  if (found.length > 0) return found;
  const known = records.flatMap((record) => namesOf(record, claim));
  const cure = didYouMean(name, known) || '; only a table that a temporal join looks up has stored versions';
  throw scriptError(`the state has no versions of \`${name}\`${cure}`);
}

/** The store's own name, that of its table or view, and those of its sources. What the script lacks keeps its last name. */
export function namesOf(record: DimensionRecord, { names, tables, stored }: Claim): string[] {
  const { store } = record;
  const planned = [...names.keys()].filter((node) => node.kind === 'dimension').find((node) => node.store === store);
  const ids = storedSignatureOf(stored, store)?.source;
  const sources = [...tables.sources, ...(stored?.sources ?? [])];
  const sourceNames = ids?.map((id) => sources.find((source) => source.id === id)?.name ?? id) ?? record.sources;
  return [queryNameOf(planned ?? record), (planned ?? record).table, ...sourceNames];
}
