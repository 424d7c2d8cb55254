/** What the report of the library's types cannot show. A line may be added to `api/surface.md`, and none removed. */
import { expect, test } from 'vitest';
import { BACKENDS } from '../../src/backends/registry.js';
import * as library from '../../src/index.js';
import { readSettings } from '../../src/plan/settings.js';
import { Options } from '../../src/types/options.js';
import { finished, get, joining, USERS } from '../queries/support.js';
import { asofInProcess } from '../support/command.js';

const captures = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, part]) => part);
const helpOf = async (...command: string[]) => (await asofInProcess([...command, '--help'])).stdout;

async function flags(): Promise<string[]> {
  const lines: string[] = [];
  for (const command of captures(await helpOf(), /^ {2}(?!help)([a-z][\w-]+) /gm)) {
    const help = await helpOf(command);
    lines.push(...captures(help, /^Usage: (.*)/g));
    lines.push(...captures(help, /^ {2}(?!-h,)(-\S+(?: \S+)*)/gm).map((flag) => `asof ${command} ${flag}`));
  }
  return lines;
}

function settings(): string[] {
  const asked = new Set<string>();
  readSettings(new Options([], undefined, asked), BACKENDS);
  return [...asked];
}

test('the values, flags, settings, routes and metrics are those of the report', async () => {
  const { url } = await finished(USERS + joining(), { listen: 0, token: '' });
  const { paths } = (await get(url, '/openapi.json')).body;
  const routes = Object.keys(paths).flatMap((path) => {
    const parameters = (paths[path].get.parameters ?? []).filter((parameter) => parameter.in === 'query');
    return [path, ...parameters.map(({ name }) => `${path}?${name}`)];
  });
  const sections: Record<string, string[]> = {
    'Values that the library exports': Object.keys(library),
    'Commands and flags': await flags(),
    Settings: settings(),
    'Routes and their parameters': routes,
    Metrics: captures((await get(url, '/metrics')).text, /^# TYPE (.*)/gm),
  };
  const report = Object.entries(sections).map(
    ([title, lines]) => `\n## ${title}\n\n\`\`\`text\n${lines.toSorted().join('\n')}\n\`\`\`\n`,
  );
  const head = '# The surface beside the types\n\nWritten by `npx vitest run test/compatibility/surface --update`.\n';
  await expect(head + report.join('')).toMatchFileSnapshot('../../api/surface.md');
});
