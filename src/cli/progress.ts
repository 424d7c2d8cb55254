import type { SingleBar } from 'cli-progress';
import type { Job } from '../runtime/job.js';
import { counted } from '../runtime/words.js';
import type { OutputStream } from './terminal.js';

const QUIET_MS = 1000;
const REDRAW_MS = 200;
const STEPS = 1000;

/** A bar on a terminal, once a run has lasted long enough to want one. */
export class Progress {
  readonly #stream: OutputStream;
  #timer: NodeJS.Timeout | undefined;
  #bar: SingleBar | undefined;
  #ended = false;

  constructor(stream: OutputStream) {
    this.#stream = stream;
  }

  follow(job: Pick<Job, 'stats' | 'fractionRead'>): void {
    if (this.#stream.isTTY && !this.#ended) this.#timer = setTimeout(() => void this.#draw(job), QUIET_MS).unref();
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
    this.clear();
  }

  /** Makes room for a line. The bar is drawn again below it. */
  clear(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }

  async #draw(job: Pick<Job, 'stats' | 'fractionRead'>): Promise<void> {
    const { SingleBar } = (await import('cli-progress')).default;
    if (this.#ended) return;
    const { sources, elapsedMs } = job.stats();
    const count = sources.reduce((sum, source) => sum + source.rows, 0);
    const fraction = job.fractionRead();
    const rate = `${counted(Math.round((count * 1000) / elapsedMs), 'row')}/s`;
    const left = fraction ? `, ${formatSeconds((elapsedMs * (1 - fraction)) / fraction / 1000)} left` : '';
    const rows = `${counted(count, 'row')} read, ${rate}${left}`;
    const done = Math.floor((fraction ?? 0) * STEPS);
    if (this.#bar === undefined) {
      this.#bar = new SingleBar({
        format: fraction === undefined ? '{rows}' : '{bar} {percentage}%  {rows}',
        stream: this.#stream,
        barsize: 20,
        barCompleteChar: '█',
        barIncompleteChar: '░',
        clearOnComplete: true,
        // Cuts a long line, and leaves the terminal's own wrapping alone in case the process is killed.
        linewrap: true,
      });
      this.#bar.start(STEPS, done, { rows });
    }
    this.#bar.update(done, { rows });
    this.#timer = setTimeout(() => void this.#draw(job), REDRAW_MS).unref();
  }
}

function formatSeconds(seconds: number): string {
  return seconds < 120 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;
}
