// The whole public library. What is exported here stays for ever: see docs/compatibility.md.

// Sessions, tables and runs
export type { CreateTableOptions, TableOptions } from './api/declaration.js';
export type { AggregateFunction, ScalarFunction } from './api/functions.js';
export type { KafkaSinkOptions, KafkaSourceOptions } from './api/kafka.js';
export type { ColumnInfo, Result, RunOptions } from './api/result.js';
export type { AnyRow, InputRow, RowOf, Schema, ValueOf } from './api/schema.js';
export { type RowsOptions, Session, type SessionOptions } from './api/session.js';
export type { KafkaToken, KafkaTokenFunction } from './connectors/kafka-token.js';
export type { Reject } from './runtime/job-options.js';
export { AsofError, type ErrorCode } from './types/errors.js';

// The builder
export { agg } from './api/builder/aggregates.js';
export { type Columns, type Condition, type Expression, sql } from './api/builder/expression.js';
export type { OverFunctions, SortKey } from './api/builder/ordering.js';
export type { Duration } from './api/builder/syntax.js';
export type { Grouped, InsertOptions, Table } from './api/table.js';

// What a run reports
export type { MissReason } from './state/versions/miss-reasons.js';
export type { JoinStats, SinkStats, SourceStats, Stats } from './runtime/stats.js';
export type { CommitStatus, GroupStatus, RunPhase, Status, StepStatus } from './runtime/status.js';
export type { Wait } from './runtime/waits.js';

// Stores and processors
export type {
  FiredTimer,
  MultiProcessor,
  Processor,
  ProcessorContext,
  ProcessorHooks,
  ProcessorTime,
  RowHook,
  RowInfo,
} from './api/processor/types.js';
export type { CassandraOptions } from './backends/registry.js';
export type { Codec, KeyBound, KeyCodec } from './state/codecs/codec.js';
export { codec } from './state/codecs/codecs.js';
export type {
  KeyValueStoreOptions,
  SessionStoreOptions,
  VersionedStoreOptions,
  WindowStoreOptions,
} from './state/stores/definition.js';
export type { KeyValueEntry, KeyValueStore, ReadonlyKeyValueStore } from './state/stores/key-value-store.js';
export type { Scan } from './state/stores/scan.js';
export { type OpenStoresOptions, openStores } from './api/open-stores.js';
export type { ReadonlySessionStore, SessionStore } from './state/stores/session-store.js';
export type { StoreFactory } from './state/stores/stores.js';
export type {
  AsOfOptions,
  ReadonlyVersionedStore,
  Version,
  VersionedEntry,
  VersionedStore,
} from './state/stores/versioned-store.js';
export type { ReadonlyWindowStore, WindowEntry, WindowStore } from './state/stores/window-store.js';
export type { Stores } from './state/stores/manage-stores.js';

export type { ChangeKind } from './types/batch.js';

// Connectors
export { checkConnector } from './api/connector-contract/contract.js';
export type { ConnectorFixture, FixtureTable } from './api/connector-contract/fixture.js';
export type {
  Chunk,
  ColumnFilter,
  ConnectorFactory,
  ConnectorOptions,
  ConnectorTable,
  CustomConnector,
  RowWriter,
  Sink,
  SinkRequest,
  Source,
  SourceRequest,
  SplitReader,
  TwoPhaseSink,
  TwoPhaseWriter,
} from './connectors/custom/types.js';

// Queries
export { type OpenStateOptions, openState } from './api/queries/open-state.js';
export type { Pipeline, StartOptions } from './api/queries/pipeline.js';
export type { StateView } from './api/queries/state-view.js';
export type {
  AnyStoreView,
  KeyValueView,
  Lookup,
  SessionView,
  SqlTime,
  TimeInput,
  VersionedView,
  WindowView,
} from './api/queries/views.js';
export { QueryError, type QueryProblem } from './runtime/queries/errors.js';
export type { StoreInfo } from './inspect/queries/forms.js';

// Testing
export type { Change } from './api/driver/output-log.js';
export type { PipelineUnderTest } from './api/driver/pipeline.js';
export { TestDriver, type TestDriverOptions } from './api/driver/test-driver.js';
