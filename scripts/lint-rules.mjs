// The lint rules on what may import what. `.oxlintrc.json` configures them, with paths from `src/`.
import { dirname, relative, resolve, sep } from 'node:path';

/** A rule that reports what `problemOf(importer, imported, option)` answers, for every kind of import. */
function importRule(schema, problemOf) {
  return {
    meta: { schema: [schema] },
    create(context) {
      const fromSource = (path) => relative(resolve(context.cwd, 'src'), path).replaceAll(sep, '/');
      const importer = fromSource(context.filename);
      const check = ({ source }) => {
        const name = source?.value;
        if (typeof name !== 'string' || !(name === 'asof' || name.startsWith('.'))) return;
        const imported = name === 'asof' ? 'index.js' : fromSource(resolve(dirname(context.filename), name));
        const message = problemOf(importer, imported, context.options[0]);
        if (message !== undefined) context.report({ node: source, message });
      };
      return {
        ImportDeclaration: check,
        ImportExpression: check,
        TSImportType: check,
        ExportAllDeclaration: check,
        ExportNamedDeclaration: check,
      };
    },
  };
}

/** The option lists the layers, the lowest first. Each imports only from those before it. */
const layers = importRule({ type: 'array' }, (importer, imported, order) => {
  const [from, to] = [importer, imported].map((path) => path.split('/')[0].replace(/\.[jt]s$/, ''));
  if (!order.includes(from)) return `${from} is no layer: add it to .oxlintrc.json and to docs/architecture.md.`;
  if (order.indexOf(to) > order.indexOf(from)) return `${from} may not import from ${to}: see docs/architecture.md.`;
});

/** The option maps the folder of each plug-in to the only other files and folders that may import from it. */
const plugIns = importRule({ type: 'object' }, (importer, imported, importers) => {
  const folder = Object.keys(importers).find((each) => imported.startsWith(each));
  if (folder === undefined || [folder, ...importers[folder]].some((each) => importer.startsWith(each))) return;
  return `${folder} is a plug-in: use its interface. Only ${importers[folder].join(' and ')} may import it.`;
});

export default { meta: { name: 'asof' }, rules: { layers, 'plug-ins': plugIns } };
