export interface EventTime {
  readonly column: string;
  readonly delayMs: number;
}

/** What the library says of a table in place of `WATERMARK` and `PRIMARY KEY`. */
export interface TableTiming {
  readonly eventTime?: EventTime;
  readonly primaryKey?: readonly string[];
}
