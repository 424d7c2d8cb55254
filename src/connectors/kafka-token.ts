/**
 * Gives the token with which a Kafka client signs in by OAUTHBEARER. One with `expiresAt`, in epoch milliseconds, is
 * kept until shortly before then. If the function throws it is called again, as for any server that is away.
 */
export type KafkaTokenFunction = (cluster: {
  /** The table's `properties.bootstrap.servers`. */
  readonly servers: string;
}) => KafkaToken | Promise<KafkaToken>;

export type KafkaToken =
  | string
  | { readonly token: string; readonly expiresAt?: number; readonly extensions?: Readonly<Record<string, string>> };
