import { expect, test } from 'vitest';
import { globOf } from '../../src/connectors/filesystem/glob.js';

test.each([
  ['a (1)+*.csv', 'a (1)+b.csv', 'a 11b.csv'],
  ['{1..3}*', '{1..3}a', '1a'],
  ['a{b*', 'a{bc', 'abc'],
  ['!@(a|b)*', '!@(a|b)c', 'c'],
  ['?.csv', '😀.csv', 'ab.csv'],
  ['{*.a,[!x].b}', 'y.b', 'x.b'],
])('only the documented wildcards have a meaning in %s', (written, name, other) => {
  const [step] = globOf({ written, baseDir: '/' }).steps;
  expect([step.test(name), step.test(other)]).toEqual([true, false]);
});
