import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launchNode } from './support/command.js';
import { folderWith, ROOT } from './support/files.js';

const page = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8');
const layers = Array.from(
  /^## Layers$[^]*?^## /m.exec(page)?.[0].matchAll(/^\| `(\w+)` \|/gm) ?? [],
  ([, name]) => name,
);

function foldersIn(path: string): string[] {
  const entries = readdirSync(join(ROOT, path), { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

/** The files among these of which the project's lint configuration reports `rule`. */
async function refusedBy(rule: string, sources: Record<string, string>): Promise<string[]> {
  const setUp = ['.oxlintrc.json', 'scripts/lint-rules.mjs'].map((path) => [
    path,
    readFileSync(join(ROOT, path), 'utf8'),
  ]);
  const cwd = folderWith({ ...Object.fromEntries(setUp), ...sources });
  const { stdout } = await launchNode([join(ROOT, 'node_modules/oxlint/bin/oxlint'), '--format', 'unix'], { cwd })
    .ended;
  const reports = stdout.split('\n').filter((line) => line.includes(`(${rule})`));
  return reports.map((line) => line.split(':')[0]).sort();
}

test('the architecture lists every folder of the source', () => {
  expect(layers.toSorted()).toEqual(foldersIn('src').sort());
});

test('the lint refuses exactly the imports that run against the layers', async () => {
  const files: Record<string, string> = {};
  const refused: string[] = [];
  for (const [at, layer] of layers.entries()) {
    const targets = [...layers.map((other) => `../../${other}/x.js`), '../../index.js', 'asof'];
    for (const [index, target] of targets.entries()) {
      const file = `src/${layer}/inner/imports-${layers[index] ?? index}.ts`;
      files[file] = `export { x } from '${target}';\n`;
      if (index > at) refused.push(file);
    }
  }
  files['src/state/inner/namesake.ts'] = "export { x } from '../backends/x.js';\n";
  expect(await refusedBy('layers', files)).toEqual(refused.sort());
});

test('only the registry imports a back end, in whatever way', async () => {
  const allowed: Record<string, string> = { 'src/backends/registry.ts': '' };
  const refused: Record<string, string> = {};
  for (const name of foldersIn('src/backends')) {
    const path = `../backends/${name}/x.js`;
    allowed['src/backends/registry.ts'] += `export * from '${path}';\n`;
    allowed[`src/backends/${name}/own.ts`] = "export * from './x.js';\n";
    refused[`src/backends/other/${name}.ts`] = `export * from '../${name}/x.js';\n`;
    refused[`src/deploy/static-${name}.ts`] = `import type { X } from '${path}';\n`;
    refused[`src/inspect/dynamic-${name}.ts`] = `await import('${path}');\n`;
    refused[`src/cli/inline-${name}.ts`] = `export type X = import('${path}').X;\n`;
  }
  expect(await refusedBy('plug-ins', { ...allowed, ...refused })).toEqual(Object.keys(refused).sort());
});

test('only the registry and its deployment import a built-in connector', async () => {
  const deployments = { filesystem: 'local', kafka: 'kafka', memory: undefined };
  // `custom` is no connector: it adapts those of users.
  expect(foldersIn('src/connectors').sort()).toEqual(['custom', ...Object.keys(deployments)].sort());
  const files: Record<string, string> = {};
  const refused: string[] = [];
  for (const [name, deployment] of Object.entries(deployments)) {
    const line = `export * from '../../connectors/${name}/x.js';\n`;
    files['src/connectors/registry.ts'] =
      `${files['src/connectors/registry.ts'] ?? ''}export * from './${name}/x.js';\n`;
    for (const folder of [
      'plan/bind',
      'runtime/claim',
      'inspect/check',
      'api/driver',
      'deploy/local',
      'deploy/kafka',
      'connectors/custom',
    ]) {
      files[`src/${folder}/${name}.ts`] = line;
      if (folder !== `deploy/${deployment}`) refused.push(`src/${folder}/${name}.ts`);
    }
  }
  expect(await refusedBy('plug-ins', files)).toEqual(refused.sort());
});

test('a cycle between files is refused, even one of types', async () => {
  const files = {
    'src/types/a.ts': "import type { B } from './b.js';\nexport type A = B[];\n",
    'src/types/b.ts': "import type { A } from './a.js';\nexport type B = { a: A };\n",
  };
  expect(await refusedBy('no-cycle', files)).toEqual(Object.keys(files));
});
