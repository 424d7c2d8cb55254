import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { localFileSystem } from '../../src/connectors/filesystem/file-system/local/file-system.js';
import { testFileSystem } from '../support/file-system-contract.js';
import { folderWith, ROOT } from '../support/files.js';
import { BUCKET, ObjectStore } from '../support/object-store.js';
import { filesIn } from './support.js';

describe('the local disk', () => testFileSystem(() => ({ fileSystem: localFileSystem, root: folderWith() })));

describe('an object store', () => testFileSystem(() => ({ fileSystem: new ObjectStore(), root: `${BUCKET}/root` })));

test('the connector reaches the disk only through its file system, but for pipes', () => {
  const folder = join(ROOT, 'src/connectors/filesystem');
  const users = filesIn(folder).filter((name) => readFileSync(join(folder, name), 'utf8').includes("'node:fs"));
  expect(users.filter((name) => !/^file-system.local|pipe-(input|sink)\.ts$/.test(name))).toEqual([]);
});
