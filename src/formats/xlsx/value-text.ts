import type { XmlHandler } from './xml.js';

/** Gathers the text of a cell or a shared string: its value, or its runs without their phonetic guides. */
export class ValueText implements XmlHandler {
  #text = '';
  #isInValue = false;
  #isInGuide = false;

  open(name: string): void {
    if (name === 'rPh') this.#isInGuide = true;
    // An inline string overrides a value beside it.
    else if (name === 'is') this.#text = '';
    this.#isInValue = name === 'v' || (name === 't' && !this.#isInGuide);
  }

  close(name: string): void {
    if (name === 'rPh') this.#isInGuide = false;
    this.#isInValue = false;
  }

  text(text: string): void {
    if (this.#isInValue) this.#text += text;
  }

  /** The text since the last call, with Excel's escapes such as `_x000A_` resolved. */
  take(): string {
    const text = this.#text;
    this.#text = '';
    if (!text.includes('_x')) return text;
    return text.replace(/_x([\dA-Fa-f]{4})_/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  }
}
