import type { SinkWriter, WriteRequest } from '../../connectors/connector.js';
import { objectsOf } from '../../formats/objects.js';
import { CHANGE_KINDS, type ChangeKind } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import type { AnyRow } from '../schema.js';

export interface Change<Row = AnyRow> {
  readonly kind: ChangeKind;
  readonly row: Row;
}

/** What a pipeline has written to one table. A test reads only what is committed, and each row once. */
export class OutputLog {
  #committed: Change[] = [];

  take(): Change[] {
    return this.#committed.splice(0);
  }

  writer(fields: readonly Field[]): (request: WriteRequest) => Promise<SinkWriter> {
    return async () => {
      let written: Change[] = [];
      return {
        write: async (batch) => {
          for (const [index, row] of objectsOf(batch, fields).entries()) {
            written.push({ kind: CHANGE_KINDS[batch.kinds?.[index] ?? 0], row });
          }
        },
        prepare: async () => {
          this.#committed = this.#committed.concat(written);
          written = [];
        },
        flush: async () => {},
        finish: async () => {},
        abort: async () => {},
      };
    };
  }
}
