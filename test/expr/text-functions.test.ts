import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { check, compiled } from './support.js';

describe('strings', () =>
  check([
    ["SUBSTRING('a😀b😀c' FROM 2 FOR 3)", '😀b😀'],
    ["SUBSTRING('abc', 0, 2)", 'ab'],
    ["SUBSTRING('abc', -4)", ''],
    ["SUBSTRING('abc', 1, -1)", 'NULL'],
    ["LEFT('😀b', 1) || RIGHT('a😀', 1) || RIGHT('abc', -1)", '😀😀'],
    ["POSITION('b' IN '😀😀b')", '3'],
    ["INSTR('aaa', 'a', 1, 4)", '0'],
    ["LPAD('😀', 4, '😀x')", '😀x😀😀'],
    ["RPAD('abc', -1, 'x')", 'NULL'],
    ["REVERSE('a😀')", '😀a'],
    ["TRIM(BOTH '😀' FROM '😀😁😀')", '😁'],
    ["TRIM('  a  ')", 'a'],
    ["REPLACE('a😀', '', '-')", '-a-😀-'],
    ["CONCAT('a', NULL)", 'NULL'],
    ["CONCAT_WS(NULL, 'a')", 'NULL'],
    ["SPLIT_INDEX('a,b', ',', -1)", 'NULL'],
    ["SPLIT_INDEX('a,b', 44, 1)", 'b'],
    ["HEX(x'ff' || x'00')", 'FF00'],
    ['IS_DIGIT(NULL)', 'FALSE'],
    ["REPEAT('ab', 2000000000)", /longer than the limit of 16777216/],
    ["LPAD('a', 2000000000, 'b')", /longer than the limit/],
    ["PRINTF('%2000000000d', 1)", /longer than the limit/],
    ["PRINTF('%-4s|%+06.1f|%X|%.2e|%1$s%%', 'a', 2.25E0, 255, 12345)", 'a   |+002.3|FF|1.23e+04|a%'],
    ["PRINTF('%d', 'a')", /%d does not fit its argument/],
    ['UPPER(1)', /UPPER cannot take \(INT\); write UPPER\(string\)/],
    ["SUBSTRNG('a', 1)", /unknown function `SUBSTRNG`; did you mean `SUBSTRING`\?/],
    ["UPPER(DISTINCT 'a')", /UPPER is no aggregate/],
  ]));

describe('patterns', () => {
  check([
    ["'a\\b' LIKE 'a\\b'", 'TRUE'],
    ["'ab' LIKE 'a!b' ESCAPE '!'", /! must be followed by/],
    ["'ab' LIKE 'a' ESCAPE 'xy'", /ESCAPE takes one character/],
    [`REPEAT('a', 3000) LIKE '${'%a'.repeat(30)}%b'`, 'FALSE'],
    ["'ΟΔΟΣ' ILIKE 'οδος'", 'TRUE'],
    ["'axb' SIMILAR TO 'a.b'", 'FALSE'],
    ["'a1_' SIMILAR TO '[[:ALPHA:]][^a-z]!_' ESCAPE '!'", 'TRUE'],
    ["'ab' NOT SIMILAR TO 'a|b'", 'TRUE'],
  ]);

  test('LIKE agrees with a regular expression', () => {
    const like = compiled('s LIKE p', { s: 'STRING', p: 'STRING' });
    const of = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    const agrees = fc.property(of('a', 'é', '😀', '\n'), of('a', 'é', '😀', '%', '_'), (text, pattern) => {
      const regex = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'su');
      expect(like([[text, pattern]])).toEqual([regex.test(text)]);
    });
    fc.assert(agrees, { seed: 1, numRuns: 3000 });
  });
});

describe("Java's regular expressions", () =>
  check([
    ["REGEXP('aB', 'a(?i)b') AND NOT REGEXP('AB', 'a(?i)b')", 'TRUE'],
    ["REGEXP('É', '(?iu)é') AND NOT REGEXP('É', '(?i)é')", 'TRUE'],
    ["REGEXP('a' || CHR(10), 'a$') AND NOT REGEXP('a' || CHR(10), 'a\\z')", 'TRUE'],
    ["REGEXP_REPLACE('été x', '\\b', '|')", '|été| |x|'],
    ["REGEXP('a', '(?i)\\p{Lu}')", 'TRUE'],
    ["REGEXP('aaa', 'a++a')", 'FALSE'],
    ["REGEXP_EXTRACT('aab1', '(?>a+)(b)(\\d)', 2)", '1'],
    ["REGEXP_EXTRACT('x', '(a)?x', 1)", 'NULL'],
    ["REGEXP_EXTRACT('x', 'x', 3)", 'NULL'],
    ["REGEXP_REPLACE('abcde', '[a-e&&[^bd]]', '_')", '_b_d_'],
    ["REGEXP_REPLACE('a-b]c.d', '[]\\w-]', '')", '.'],
    ["REGEXP_REPLACE('a.b*c', '\\Q.b*\\E', '\\')", 'a\\c'],
    ["REGEXP_REPLACE('a, é!', '\\p{Punct}|\\p{IsLatin}', '')", ' '],
    ["REGEXP_REPLACE('a😀', '', '-')", '-a-😀-'],
    ["REGEXP_REPLACE('ab', '(?<x>a)(b)', '${x}\\$$21', TRUE)", 'a$b1'],
    ["REGEXP_REPLACE('ab', 'a', '$1', TRUE)", /the pattern has no group 1/],
    ["REGEXP('abab', '^(?x) (ab) \\1 # twice')", 'TRUE'],
    ["REGEXP('a', '(a')", /not valid \(a \( is not closed/],
    ["REGEXP('a', '[z-a]')", /not valid/],
    ["REGEXP('a', '*')", /nothing to repeat/],
    ["STR_TO_MAP('a:1:2; b:', ';\\s*', ':')", '{a=1:2, b=}'],
  ]));

describe('encodings', () =>
  check([
    ['HEX(-1)', 'FFFFFFFFFFFFFFFF'],
    ['BIN(12)', '1100'],
    ["UNHEX('zz')", 'NULL'],
    ["FROM_BASE64('***')", /not base64/],
    ["SHA1('abc')", 'a9993e364706816aba3e25717850c26c9cd0d89d'],
    ["SHA2('abc', 100)", /bits must be one of/],
    ["DECODE(ENCODE('é😀', 'UTF-16'), 'utf-16')", 'é😀'],
    ["DECODE(ENCODE('é😀', 'ISO-8859-1'), 'ISO-8859-1')", 'é?'],
    ["URL_DECODE('a+b%C3%A9%2B')", 'a bé+'],
    ["URL_DECODE('%2')", 'NULL'],
    ["PARSE_URL('http://me@Example.org:80/a/../b?q#r', 'HOST')", 'Example.org'],
    ["PARSE_URL('http://me@example.org:80/a/../b?q#r', 'FILE')", '/a/../b?q'],
    ["PARSE_URL('no url', 'HOST')", 'NULL'],
  ]));

describe('JSON', () =>
  check([
    [`JSON_VALUE('{"a": 0.10000000000000000001}', '$.a')`, '0.10000000000000000001'],
    [`JSON_VALUE('{"a.b": [1, "\\u00e9"]}', '$.["a.b"][-1]')`, 'é'],
    [`JSON_VALUE('{"__proto__": true}', '$.__proto__' RETURNING BOOLEAN)`, 'TRUE'],
    [`JSON_VALUE('{}', '$.constructor')`, 'NULL'],
    [`JSON_VALUE('{}', 'lax $.a' DEFAULT 'e' ON EMPTY DEFAULT 'x' ON ERROR)`, 'e'],
    [`JSON_VALUE('{}', '$.a' DEFAULT 'e' ON EMPTY DEFAULT 'x' ON ERROR)`, 'x'],
    [`JSON_VALUE('{"a": "b"}', '$.a' RETURNING INT DEFAULT -1 ON ERROR)`, '-1'],
    [`JSON_VALUE('{', '$.a' ERROR ON ERROR)`, /the text is not JSON/],
    [`JSON_VALUE('{}', 'a')`, /the path is not valid/],
    [`JSON_QUERY('{"a": {"id": 1, "b": [{"id": 2}]}}', '$..id')`, '[1,2]'],
    [`JSON_QUERY('[[1], [2], [3]]', '$[1:]')`, '[[2],[3]]'],
    [`JSON_QUERY('[1]', '$' WITH UNCONDITIONAL ARRAY WRAPPER)`, '[[1]]'],
    [`JSON_QUERY('1', '$' WITH CONDITIONAL ARRAY WRAPPER)`, '[1]'],
    [`JSON_QUERY('{}', 'lax $.a' EMPTY OBJECT ON EMPTY)`, '{}'],
    [`JSON_QUERY('["a", {"b": 1}]', '$' RETURNING ARRAY<STRING>)`, '[a, {"b":1}]'],
    [`JSON_EXISTS('{}', 'strict $.a' UNKNOWN ON ERROR)`, 'NULL'],
    [`'[1,]' IS JSON OR '01' IS JSON OR '{} x' IS JSON OR '' IS JSON OR NULL IS JSON`, 'FALSE'],
    [`'NaN' IS JSON OR '[-Infinity]' IS JSON`, 'FALSE'],
    [String.raw`JSON('{"\ud800":"é\udc00"}') = '{"\ud800":"é\udc00"}'`, 'TRUE'],
    [`REPEAT('[', 100000) IS JSON`, /nests deeper than the limit/],
    [`JSON_OBJECT('a' VALUE '[1]', 'b' VALUE NULL ABSENT ON NULL)`, '{"a":"[1]"}'],
    [`JSON_ARRAY(NULL, TIMESTAMP '2026-01-01 10:00:00' NULL ON NULL)`, '[null,"2026-01-01T10:00:00"]'],
    [`JSON_UNQUOTE('"a\\tb') || JSON_UNQUOTE('"\\u0041"')`, '"a\\tbA'],
  ]));
