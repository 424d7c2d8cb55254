import { SaxesParser } from 'saxes';

export type XmlAttributes = Readonly<Record<string, string | undefined>>;

export interface XmlHandler {
  /** An element's name comes without its prefix. */
  open(name: string, attributes: XmlAttributes): void;
  close?(name: string): void;
  /** The text of one element may come in several pieces. */
  text?(text: string): void;
}

/** It throws on XML that is not well formed. A document cannot define entities, so nothing expands. */
export function xmlParser(handler: XmlHandler): SaxesParser<{ xmlns: false }> {
  const parser = new SaxesParser({ xmlns: false, position: false });
  parser.on('opentag', ({ name, attributes }) => handler.open(localName(name), attributes));
  parser.on('closetag', ({ name }) => handler.close?.(localName(name)));
  parser.on('text', (text) => handler.text?.(text));
  parser.on('cdata', (text) => handler.text?.(text));
  return parser;
}

/** A part that is absent has no elements. */
export function readXml(xml: string | undefined, handler: XmlHandler): void {
  if (xml) xmlParser(handler).write(xml).close();
}

export function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}
