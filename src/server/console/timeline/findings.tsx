import type { JSX } from 'preact';
import type { MissReason } from '../../../state/versions/miss-reasons.js';
import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { jsonOf } from '../data.js';
import { spell, ValueCells, ValueHeads, valueColumnsOf } from '../parts/value.js';
import { count, counted, MEANINGS, sentence } from '../words.js';
import type { Finding, Version } from './ask.js';
import type { Scale } from './scale.js';

const LABEL_MAX = 80;

export function verdictOf({ reason }: Finding): string {
  return reason === undefined ? 'Match' : `No match: ${reason}`;
}

export function Verdict({ finding, scale }: { finding: Finding; scale: Scale | undefined }): JSX.Element {
  const { reason, explanation, versions } = finding;
  const start = versions.find(({ matched }) => matched)?.from;
  const ofMatch = start === undefined ? 'the current version' : `the version of ${scale?.show(start)}`;
  const lines = explanation ? [...explanation.advice, ...explanation.warnings] : [];
  return (
    <div class={`verdict ${reason === undefined ? 'match' : 'miss'}`} role="status" aria-label="Verdict">
      <p>
        <strong>{verdictOf(finding)}</strong>{' '}
        <span>{reason === undefined ? `with ${ofMatch}` : !explanation && MEANINGS[reason as MissReason]}</span>
      </p>
      {lines.map((line) => (
        <p key={line}>{withCode(sentence(line))}</p>
      ))}
      {explanation && <p class="muted">{withCode(sentence(explanation.rule))}</p>}
    </div>
  );
}

/** The server's sentences mark SQL with backticks. Where a key may have brought its own, they stay as they are. */
function withCode(line: string): (string | JSX.Element)[] {
  return line
    .split(/`((?:OR EARLIEST|WITHIN INTERVAL )[^`]*)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** Whether a cell only says again where its version starts or ends. A date does so at its midnight. */
function isBound(cell: string, { from, to = 'NULL' }: Version): boolean {
  return [from, to].some((time) => time === cell || time === `${cell} 00:00:00`);
}

/** Names each version by the values that tell it from the others. */
export function labellerOf(store: StoreInfo, versions: readonly Version[]): (version: Version) => string {
  const present = versions.filter(({ absence }) => absence === undefined);
  const columns = valueColumnsOf(store).filter(({ read }) =>
    present.some((version) => !isBound(spell(read(version.value)), version)),
  );
  const changing = columns.filter(({ read }) => new Set(present.map(({ value }) => jsonOf(read(value)))).size > 1);
  const shown = changing.length > 0 ? changing : columns;
  return ({ value }) =>
    shown
      .map(({ read }) => spell(read(value)))
      .join(' · ')
      .slice(0, LABEL_MAX);
}

interface VersionsProps {
  readonly store: StoreInfo;
  readonly scale: Scale | undefined;
  readonly finding: Finding;
  readonly onMove: (at: string) => void;
}

export function Versions({ store, scale, finding, onMove }: VersionsProps): JSX.Element {
  const { versions, isPartial, explanation } = finding;
  const columns = valueColumnsOf(store);
  const ofAll = explanation ? ` of ${count(explanation.versionCount)}` : '';
  return (
    <section class="card stack" aria-label="Versions">
      <h2>
        {counted(versions.length, 'version')}
        {isPartial && <span class="muted">{ofAll}, around the moment</span>}
      </h2>
      <div class="scroll" tabIndex={0} role="group" aria-label="Table">
        <table>
          <thead>
            <tr>
              <th scope="col">valid from</th>
              <th scope="col">valid to</th>
              <ValueHeads columns={columns} />
            </tr>
          </thead>
          <tbody>
            {versions.map(({ from, to, value, absence, matched }, index) => (
              <tr key={index} aria-current={matched ? 'true' : undefined}>
                <th scope="row">
                  {scale && from !== undefined && (
                    <button type="button" class="link data" onClick={() => onMove(scale.show(from))}>
                      {scale.show(from)}
                    </button>
                  )}
                </th>
                <td class="data muted">{to === undefined ? 'open' : scale?.show(to)}</td>
                {absence === undefined ? (
                  <ValueCells columns={columns} value={value} />
                ) : (
                  <td class="muted" colSpan={columns.length}>
                    {absence === 'deleted' ? absence : "fails the view's filter"}
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
