import type { JSX } from 'preact';
import type { MissReason } from '../../../state/versions/miss-reasons.js';
import type { JoinStats } from '../../../runtime/stats.js';
import { parseData, textOf } from '../data.js';
import { Chart } from '../parts/chart.js';
import { Empty, NoStatus } from '../parts/notices.js';
import { spell } from '../parts/value.js';
import { addressOf } from '../route.js';
import type { Outcome, Sample } from '../samples.js';
import { type JoinName, joinNamesOf } from '../timeline/ask.js';
import { count, counted, MEANINGS, share } from '../words.js';
import type { ViewProps } from './view.js';

const REASONS = Object.keys(MEANINGS) as MissReason[];

export function MatchesView({ run }: ViewProps): JSX.Element {
  if (run.status === undefined) return <NoStatus run={run} />;
  const { joins } = run.status.stats;
  if (joins.length === 0) return <Empty>No temporal join runs here, so there are no matches to count.</Empty>;
  return (
    <div class="stack">
      <h1 class="unseen">Matches</h1>
      {joinNamesOf(run.status).map((name, index) => (
        <Join key={index} join={joins[index]} index={index} name={name} samples={run.samples} />
      ))}
    </div>
  );
}

interface JoinProps {
  readonly join: JoinStats;
  readonly index: number;
  readonly name: JoinName;
  readonly samples: readonly Sample[];
}

function Join({ join, index, name, samples }: JoinProps): JSX.Element {
  const { table, alias, matched, unmatched } = join;
  const reasons = REASONS.filter((reason) => unmatched[reason]);
  const total = reasons.reduce((sum, reason) => sum + (unmatched[reason] ?? 0), matched);
  const figures = [
    counted(total, 'event'),
    join.waiting > 0 && `${count(join.waiting)} waiting`,
    join.lateEvents > 0 && counted(join.lateEvents, 'late event'),
    join.lateVersions > 0 && counted(join.lateVersions, 'late version'),
    join.releasedByWait > 0 && `${count(join.releasedByWait)} released by wait`,
    join.corrected > 0 && `${count(join.corrected)} corrected`,
  ];
  const cellsOf = (outcome: Outcome, events: number): JSX.Element => (
    <>
      <th scope="row">
        <span class="swatch" data-outcome={outcome} />
        {outcome}
      </th>
      <td class="right">{count(events)}</td>
      <td class="right">{share(events, total)}</td>
    </>
  );
  const samplesOf = (reason: MissReason): JSX.Element[] | undefined =>
    join.sampleKeys[reason]?.map((sample) => {
      const key = parseData(JSON.stringify(sample));
      const address = addressOf('timeline', { store: name.store, join: name.label, key: textOf(key), reason });
      return (
        <a key={address} class="chip data" href={address}>
          {spell(key)}
        </a>
      );
    });
  return (
    <section class="card stack" aria-label={`${table} as ${alias}`}>
      <div class="line wrap">
        <h2>
          <span class="data">{table}</span> {alias !== table && <span class="muted">as {alias}</span>}
        </h2>
        <span class="muted">{figures.filter(Boolean).join(' · ')}</span>
      </div>
      {total === 0 ? (
        <Empty>No event has been joined yet.</Empty>
      ) : (
        <>
          <div class="charts">
            <Chart title="Matches" samples={samples} join={index} outcomes={['matched']} />
            <Chart title="Misses by reason" samples={samples} join={index} outcomes={reasons} />
          </div>
          <div class="scroll">
            <table>
              <thead>
                <tr>
                  <th scope="col">Outcome</th>
                  <th scope="col" class="right">
                    Events
                  </th>
                  <th scope="col" class="right">
                    Share
                  </th>
                  <th scope="col">Meaning</th>
                  <th scope="col">Sample keys</th>
                </tr>
              </thead>
              <tbody>
                <tr>
                  {cellsOf('matched', matched)}
                  <td class="muted">The event got its version</td>
                  <td />
                </tr>
                {reasons.map((reason) => (
                  <tr key={reason}>
                    {cellsOf(reason, unmatched[reason] ?? 0)}
                    <td class="muted">{MEANINGS[reason]}</td>
                    <td>{samplesOf(reason)}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        </>
      )}
    </section>
  );
}
