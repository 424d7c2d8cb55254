import AdmZip from 'adm-zip';

export function zipOf(parts, declaredLength) {
  const zip = new AdmZip();
  for (const [path, content] of Object.entries(parts)) zip.addFile(path, Buffer.from(content));
  const bytes = zip.toBuffer();
  if (declaredLength === undefined) return bytes;
  const ENTRY = 'PK\x01\x02';
  for (let at = bytes.indexOf(ENTRY); at >= 0; at = bytes.indexOf(ENTRY, at + 1))
    bytes.writeUInt32LE(declaredLength, at + 24);
  return bytes;
}

/** Style 1 is a date, and style 2 a number whose format only looks like one. */
export function workbookOf(sheets, declaredLength) {
  const names = Object.keys(sheets);
  const parts = {
    'xl/workbook.xml': `<x:workbook><x:sheets>${names.map((name) => `<x:sheet name="${name}" r:id="${name}"/>`).join('')}</x:sheets></x:workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${names.map((name) => `<Relationship Id="${name}" Type="a/worksheet" Target="${name}.xml"/>`).join('')}</Relationships>`,
    'xl/sharedStrings.xml':
      '<sst><si><r><t>two_x000A_</t></r><r><t><![CDATA[<runs>]]>&#x20AC;</t></r><rPh><t>no</t></rPh></si></sst>',
    'xl/styles.xml':
      '<styleSheet><numFmt numFmtId="164" formatCode="[Red]0.0 &quot;days&quot;"/><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>',
    ...Object.fromEntries(names.map((name) => [`xl/${name}.xml`, sheets[name]])),
  };
  return zipOf(parts, declaredLength);
}

export function sheetOf(rows) {
  const cellOf = (cell) => {
    if (typeof cell === 'number') return `<c><v>${cell}</v></c>`;
    return cell.startsWith('<') ? cell : `<c t="inlineStr"><is><t>${cell}</t></is></c>`;
  };
  return `<?xml version="1.0"?><worksheet><sheetData>${rows.map((row) => `<row>${row.map(cellOf).join('')}</row>`).join('')}</sheetData></worksheet>`;
}
