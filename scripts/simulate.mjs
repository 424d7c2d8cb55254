// The long run of the seeded simulations in test/simulation, on every core. It needs `npm run build`.
import { rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';

const USAGE = 'npm run simulate -- [--seeds 100000] [--from 1] [--jobs N] [NAME]...';
// Within the package, so that it finds the kernels and the dependencies.
const BUNDLE = new URL('../dist/simulations.mjs', import.meta.url);
const FAILURES_SHOWN = 3;

async function runShare({ name, from, to }) {
  const { SIMULATIONS } = await import(BUNDLE);
  for (let seed = from; seed < to; seed++) {
    await SIMULATIONS[name](seed).catch((error) => parentPort.postMessage({ seed, problem: error.stack }));
  }
}

async function runAll(name, from, seeds, jobs) {
  const startedAt = performance.now();
  const failed = [];
  const startOf = (job) => from + Math.floor((seeds * job) / jobs);
  const shares = Array.from({ length: jobs }, (_, job) => ({ name, from: startOf(job), to: startOf(job + 1) }));
  const run = (share) =>
    new Promise((resolve, reject) => {
      const worker = new Worker(new URL(import.meta.url), { workerData: share });
      worker.on('message', ({ seed, problem }) => {
        if (failed.push(seed) <= FAILURES_SHOWN) console.error(`${name}, seed ${seed}: ${problem}\n`);
      });
      worker.on('error', reject).on('exit', (code) => (code === 0 ? resolve() : reject(new Error(`${name} hangs`))));
    });
  await Promise.all(shares.map(run));
  const outcome = failed.length === 0 ? 'all pass' : `${failed.length} fail: ${failed.slice(0, 20).join(' ')}`;
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  console.log(`${name}: seeds ${from} to ${from + seeds - 1} in ${seconds} s, ${outcome}`);
  return failed.length === 0;
}

async function main() {
  const text = (value) => ({ type: 'string', default: String(value) });
  const options = { seeds: text(100_000), from: text(1), jobs: text(availableParallelism()) };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const { build } = await import('esbuild');
  await build({
    entryPoints: [fileURLToPath(new URL('../test/simulation/simulations.ts', import.meta.url))],
    outfile: fileURLToPath(BUNDLE),
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    external: ['#*'],
  });
  process.on('exit', () => rmSync(BUNDLE));
  const known = Object.keys((await import(BUNDLE)).SIMULATIONS);
  const [seeds, from, jobs] = [values.seeds, values.from, values.jobs].map(Number);
  if (![seeds, from, jobs].every((n) => Number.isInteger(n) && n > 0) || positionals.some((n) => !known.includes(n))) {
    console.error(`${USAGE}\nThe names are ${known.join(', ')}.`);
    process.exit(2);
  }
  for (const name of positionals.length > 0 ? positionals : known)
    if (!(await runAll(name, from, seeds, jobs))) process.exitCode = 1;
}

await (isMainThread ? main() : runShare(workerData));
