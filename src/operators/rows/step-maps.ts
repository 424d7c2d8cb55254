import { SpillMaps } from '../../state/memory/spill-maps.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { Storage } from '../../state/storage.js';
import type { OperatorContext } from '../operator.js';

/** The ordered maps of one step: the storage's where it has a back end, and else maps that spill past the budget. */
export class StepMaps {
  /** Absent with a back end. */
  readonly spilling: SpillMaps | undefined;
  readonly #storage: Storage;
  readonly #name: string;

  /** `purpose` names the step in messages, as in "a sort". */
  constructor({ storage, memory }: OperatorContext, name: string, purpose: string) {
    this.spilling = storage.hasBackend ? undefined : new SpillMaps(memory, purpose);
    this.#storage = storage;
    this.#name = name;
  }

  /** Call it once for each part. */
  open(part: string): OrderedMap {
    return this.spilling?.create() ?? this.#storage.map(`${this.#name}/${part}`).raw;
  }

  close(): void {
    this.spilling?.close();
  }
}
