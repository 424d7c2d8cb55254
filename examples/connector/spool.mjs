// A connector from outside the package. A spool is a folder of segments: JSON files that each hold an array of rows,
// never change, and are named so that newer ones sort last.
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';

/** @type {import('asof').ConnectorFactory<number, string>} */
export default function spool({ options, baseDir }) {
  const path = options.required('path', 'outbox');
  const follows = options.flag('follow') ?? false;
  const dir = resolve(baseDir, path);
  return {
    location: path,
    source: { bounded: !follows, open: () => reader(dir) },
    sink: { twoPhase: true, open: ({ id }) => writer(dir, id) },
  };
}

const CHUNK_ROWS = 1000;

/**
 * Each segment is a split, and a position is a count of its rows.
 * @param {string} dir
 * @returns {import('asof').SplitReader<number>}
 */
function reader(dir) {
  const finished = new Set();
  return {
    splits: () => segmentsIn(dir),
    async *read(segment, done = 0) {
      if (finished.has(segment)) return;
      const all = JSON.parse(await readFile(join(dir, segment), 'utf8'));
      for (let from = done; from < all.length; from += CHUNK_ROWS) {
        const rows = all.slice(from, from + CHUNK_ROWS);
        yield { rows, position: from + rows.length };
      }
      finished.add(segment);
    },
  };
}

/**
 * A transaction is a segment in a folder of the writer's own, and a rename commits it.
 * @param {string} dir
 * @param {string} id
 * @returns {import('asof').TwoPhaseWriter<string>}
 */
function writer(dir, id) {
  const staging = join(dir, `.${id}`);
  /** @type {object[][]} */
  const written = [];
  return {
    write: (rows) => void written.push(rows),
    async prepare() {
      await mkdir(staging, { recursive: true });
      const numbers = [...(await segmentsIn(dir)), ...(await segmentsIn(staging))].map((name) => parseInt(name, 10));
      const next = numbers.reduce((most, number) => Math.max(most, number), 0) + 1;
      const segment = `${String(next).padStart(10, '0')}-${id}.json`;
      await writeFile(join(staging, segment), JSON.stringify(written.splice(0).flat()), { flush: true });
      return segment;
    },
    // A segment that is no longer staged was committed before.
    commit: (segment) =>
      rename(join(staging, segment), join(dir, segment)).catch((error) => {
        if (error.code !== 'ENOENT') throw error;
      }),
    async rollback() {
      written.length = 0;
      await rm(staging, { recursive: true, force: true });
    },
  };
}

/** @param {string} dir */
async function segmentsIn(dir) {
  return (await readdir(dir)).filter((name) => name.endsWith('.json')).sort();
}
