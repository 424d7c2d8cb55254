import { EQUAL, firstDifference, HEADER_WORDS, LENGTH, SHARED, wordCountOf } from './record-words.js';

/** The blocks of a sorted run, each of whole records. A block need only last until the next is asked for. */
export type RunBlocks = Iterator<Int32Array, void>;

/** Stands for the shared words of a run that has ended, and so loses to any other. */
const ENDED = -1;

/**
 * Merges sorted runs in a tree of losers, and gives equal records once. It uses offset-value coding: each run knows how
 * many words its record shares with the one that beat it, and the word after those. Most matches compare only these.
 */
export class RunMerge {
  /** The current record starts at `at` of `words`, and has `shared` words in common with the one before. */
  words: Int32Array = new Int32Array(0);
  at = 0;
  shared = 0;
  readonly #runs: readonly RunBlocks[];
  readonly #blocks: Int32Array[];
  readonly #positions: Int32Array;
  readonly #shared: Int32Array;
  readonly #nextWords: Uint32Array;
  /** Node `n` has the children `2n` and `2n + 1`, and run `r` is the leaf `r + runs.length`. */
  readonly #losers: Int32Array;
  #winner = -1;

  /** There is at least one run. */
  constructor(runs: readonly RunBlocks[]) {
    this.#runs = runs;
    this.#blocks = runs.map(() => this.words);
    this.#positions = new Int32Array(runs.length);
    this.#shared = new Int32Array(runs.length);
    this.#nextWords = new Uint32Array(runs.length);
    this.#losers = new Int32Array(runs.length);
  }

  /** Moves to the next record, or answers false. */
  next(): boolean {
    let winner = this.#winner;
    do winner = winner < 0 ? this.#build(1) : this.#replace(winner);
    while (this.#shared[winner] === EQUAL);
    this.#winner = winner;
    this.words = this.#blocks[winner];
    this.at = this.#positions[winner];
    this.shared = this.#shared[winner];
    return this.shared !== ENDED;
  }

  /** Plays the first matches under a node, and returns their winner. */
  #build(node: number): number {
    const { length } = this.#runs;
    if (node >= length) {
      this.#moveTo(node - length, 0);
      return node - length;
    }
    const [a, b] = [this.#build(2 * node), this.#build(2 * node + 1)];
    const beats = this.#beats(a, b);
    this.#losers[node] = beats ? b : a;
    return beats ? a : b;
  }

  /** Moves a run on, plays the matches on its way to the root, and returns the winner. */
  #replace(run: number): number {
    if (this.#shared[run] === ENDED) return run;
    const at = this.#positions[run];
    this.#moveTo(run, at + HEADER_WORDS + wordCountOf(this.#blocks[run][at + LENGTH]));
    const losers = this.#losers;
    let winner = run;
    for (let node = (run + losers.length) >>> 1; node > 0; node >>>= 1) {
      const other = losers[node];
      if (this.#beats(winner, other)) continue;
      losers[node] = winner;
      winner = other;
    }
    return winner;
  }

  #moveTo(run: number, position: number): void {
    let at = position;
    if (at === this.#blocks[run].length) {
      const { done, value } = this.#runs[run].next();
      if (done) return this.#code(run, ENDED);
      this.#blocks[run] = value;
      at = 0;
    }
    this.#positions[run] = at;
    this.#code(run, this.#blocks[run][at + SHARED]);
  }

  #code(run: number, shared: number): void {
    this.#shared[run] = shared;
    this.#nextWords[run] = shared === ENDED || shared === EQUAL ? 0 : this.#wordOf(run, shared);
  }

  #wordOf(run: number, word: number): number {
    return this.#blocks[run][this.#positions[run] + HEADER_WORDS + word] >>> 0;
  }

  /** Both are coded against the same record. Afterwards the loser is coded against the winner. */
  #beats(a: number, b: number): boolean {
    const shared = this.#shared[a];
    if (shared !== this.#shared[b]) return shared > this.#shared[b];
    if (this.#nextWords[a] !== this.#nextWords[b]) return this.#nextWords[a] < this.#nextWords[b];
    return shared === ENDED || shared === EQUAL || this.#beatsInFull(a, b, shared + 1);
  }

  #beatsInFull(a: number, b: number, from: number): boolean {
    const word = firstDifference(this.#blocks[a], this.#positions[a], this.#blocks[b], this.#positions[b], from);
    const beats = word === EQUAL || this.#wordOf(a, word) < this.#wordOf(b, word);
    this.#code(beats ? b : a, word);
    return beats;
  }
}
