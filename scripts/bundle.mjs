// A few files load several times faster than hundreds of modules, and every worker thread pays that cost again.
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { build as bundle } from 'rolldown';
import { buildKernels } from './bundle/kernels.mjs';
import { precompile } from './bundle/precompile.mjs';

const ENTRIES = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  worker: 'src/deploy/local/worker.ts',
  'kafka-worker': 'src/deploy/kafka/threads/worker.ts',
  heartbeat: 'src/connectors/kafka/client/heartbeat.ts',
};

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await buildKernels('dist/kernels.js');
// Rolldown keeps a top-level `const` as it is, which lets V8 fold it into the hot loops; esbuild makes it a `var`.
// Each entry is bundled alone, so that all it needs at the start is in as few files as can be.
for (const [name, path] of Object.entries(ENTRIES)) {
  await bundle({
    input: { [name]: `./${path}` },
    platform: 'node',
    external: /^[^./#]/,
    transform: { target: 'node20' },
    preserveEntrySignatures: 'allow-extension',
    checks: { ineffectiveDynamicImport: false },
    optimization: { inlineConst: true },
    output: { dir: 'dist', format: 'esm', chunkFileNames: `${name}-[name]-[hash].js`, comments: false },
  });
}
// The library stays a plain module, which its users' bundlers and test runners can read.
precompile('dist/cli.js');
precompile('dist/worker.js');
chmodSync('dist/cli.js', 0o755);

const CONSOLE = 'src/server/console';
await build({
  entryPoints: [
    { in: `${CONSOLE}/main.tsx`, out: 'console' },
    { in: `${CONSOLE}/styles/main.css`, out: 'console' },
    `${CONSOLE}/index.html`,
    `${CONSOLE}/icon.svg`,
  ],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/console',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  banner: { js: `/*! Contains Preact.\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
  logLevel: 'warning',
});
// Declarations that count as CommonJS can be imported from both kinds of module, under every `module` setting.
mkdirSync('dist/types');
writeFileSync('dist/types/package.json', '{ "type": "commonjs" }\n');
