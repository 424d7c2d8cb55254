import type { Capabilities } from '../connectors/capabilities.js';
import type { Connector } from '../connectors/connector.js';

/** What a scan or a sink holds of its connector. Nodes of one connector share one object, in a clone of the plan too. */
export interface ConnectorRef extends Capabilities {
  /** The key of the connector itself in `Plan.connectors`. */
  readonly id: number;
}

/** Numbers the connectors of one plan in the order in which they are met. */
export class PlanConnectors {
  readonly byId = new Map<number, Connector>();
  readonly #refs = new Map<Connector, ConnectorRef>();

  refOf(connector: Connector): ConnectorRef {
    let ref = this.#refs.get(connector);
    if (ref === undefined) {
      ref = { ...connector.capabilities, id: this.#refs.size };
      this.#refs.set(connector, ref);
      this.byId.set(ref.id, connector);
    }
    return ref;
  }
}
