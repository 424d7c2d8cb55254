import type { SecureContextOptions } from 'node:tls';
import { setTimeout as sleep } from 'node:timers/promises';
import { AsofError, messageOf } from '../../types/errors.js';
import { HttpClient, isTransient, jsonBodyOf } from '../http.js';

export interface RegistryAccess {
  /** For the options that messages name. */
  readonly formatName: string;
  /** Without credentials. Each is tried in turn. */
  readonly urls: readonly string[];
  readonly authorization: string | undefined;
  readonly tls: SecureContextOptions;
  /** How long a request is tried before the run stops. */
  readonly timeoutMs: number;
}

export type SchemaType = 'AVRO' | 'PROTOBUF';

export interface RegisteredSchema {
  readonly schemaType: string;
  readonly text: string;
  /** The schemas that it builds on, each after those that it builds on itself. */
  readonly referred: readonly { readonly name: string; readonly text: string }[];
}

export interface NewSchema {
  readonly schemaType: SchemaType;
  readonly text: string;
  /** Each has its name as its subject, as with Confluent's serializers. */
  readonly imports?: ReadonlyMap<string, NewSchema>;
}

/** The members of the registry's answers that are read. */
interface Body {
  readonly id?: unknown;
  readonly subject?: unknown;
  readonly version?: unknown;
  readonly schema?: unknown;
  readonly schemaType?: unknown;
  readonly references?: unknown;
  readonly message?: unknown;
  readonly error_code?: unknown;
}

const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';
const SCHEMA_NOT_FOUND = 40403;
const REFERENCES_MAX = 1000;
const ANSWER_BYTES_MAX = 16 << 20;

interface Reply {
  readonly status: number;
  readonly body: Body;
}

/**
 * A client of Confluent's schema registry. An id never changes its schema, so each is fetched once. It is unique only in
 * its context, which the registry finds by the subject.
 */
export class SchemaRegistry {
  readonly #access: RegistryAccess;
  readonly #http: HttpClient;
  /** Each address's share of the time. */
  readonly #attemptMs: number;
  /** By subject and id. In place of a schema, why there is none. */
  readonly #schemas = new Map<string | undefined, Map<number, RegisteredSchema | string>>();
  readonly #ids = new Map<string, Promise<number>>();

  constructor(access: RegistryAccess) {
    this.#access = access;
    this.#attemptMs = Math.ceil(access.timeoutMs / access.urls.length);
    this.#http = new HttpClient({ timeoutMs: this.#attemptMs, tls: access.tls, answerBytesMax: ANSWER_BYTES_MAX });
  }

  /** The schema that `fetch` found, or why records with this id cannot be read. */
  schemaOf(id: number, subject: string | undefined): RegisteredSchema | string {
    return this.#schemas.get(subject)?.get(id) ?? `its schema, of id ${id}, has not been fetched`;
  }

  /** An id that was unknown is asked for again. */
  async fetch(id: number, subject: string | undefined): Promise<void> {
    const schemas = this.#schemas.get(subject) ?? new Map<number, RegisteredSchema | string>();
    this.#schemas.set(subject, schemas);
    if (typeof schemas.get(id) === 'object') return;
    let reply = await this.#byId(id, subject);
    // Producers may name their subjects after the record, and a mirror may rename the topic.
    if (subject !== undefined && mayBeUnknown(reply)) reply = await this.#byId(id, contextOf(subject));
    const { status, body } = reply;
    if (isUnknown(reply)) {
      const cure = `check that '${this.#access.formatName}.url' names the registry that the producer uses`;
      schemas.set(id, `${this.#name} has no schema of id ${id}; ${cure}`);
    } else if (status !== 200 || typeof body.schema !== 'string') {
      throw this.#refusal(`give the schema of id ${id}`, status, body);
    } else {
      const schemaType = typeof body.schemaType === 'string' ? body.schemaType : 'AVRO';
      schemas.set(id, { schemaType, text: body.schema, referred: await this.#referredBy(body, subject, new Set()) });
    }
  }

  /** No schema has the id 0, and only a registry that has let the client in says so. */
  async checkAccess(): Promise<void> {
    const reply = await this.#byId(0, undefined);
    if (reply.status !== 200 && !mayBeUnknown(reply))
      throw this.#refusal('give the schema of id 0', reply.status, reply.body);
  }

  /** The id of the schema under the subject. Unless it `registers`, the schema must be there already. */
  idOf(subject: string, schema: NewSchema, registers: boolean): Promise<number> {
    const key = JSON.stringify([subject, schema.text]);
    const id = this.#ids.get(key) ?? this.#post(subject, schema, registers, 'id');
    this.#ids.set(key, id);
    id.catch(() => this.#ids.delete(key));
    return id;
  }

  get #name(): string {
    return `the schema registry at ${this.#access.urls.join(', ')}`;
  }

  #byId(id: number, subject: string | undefined): Promise<Reply> {
    return this.#call(`/schemas/ids/${id}${subject === undefined ? '' : `?subject=${encodeURIComponent(subject)}`}`);
  }

  async #post(subject: string, schema: NewSchema, registers: boolean, wanted: 'id' | 'version'): Promise<number> {
    const references = [];
    for (const [name, imported] of schema.imports ?? []) {
      const own = inContextOf(subject, name);
      if (registers) await this.idOf(own, imported, true);
      references.push({ name, subject: name, version: await this.#post(own, imported, false, 'version') });
    }
    const path = `/subjects/${encodeURIComponent(subject)}${registers ? '/versions' : ''}`;
    const { schemaType, text } = schema;
    const more = schemaType === 'AVRO' ? {} : { schemaType, references };
    const { status, body } = await this.#call(path, JSON.stringify({ schema: text, ...more }));
    const found = body[wanted];
    if (status === 200 && typeof found === 'number') return found;
    const task = `${registers ? 'register' : 'find'} the table's schema under the subject '${subject}'`;
    const { formatName } = this.#access;
    const cure = `give the table the subject's columns, or set '${formatName}.schema' or '${formatName}.subject'`;
    throw this.#refusal(task, status, body, status === 409 || !registers ? cure : undefined);
  }

  async #referredBy(
    referrer: Body,
    asked: string | undefined,
    seen: Set<string>,
  ): Promise<RegisteredSchema['referred']> {
    const { references } = referrer;
    const parent = typeof referrer.subject === 'string' ? referrer.subject : asked;
    const referred = [];
    for (const reference of (Array.isArray(references) ? references : []) as (Record<string, unknown> | null)[]) {
      const [subject, version] = [inContextOf(parent, String(reference?.subject)), Number(reference?.version)];
      // Old records outlast the versions that they were written with.
      const path = `/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`;
      if (seen.has(path) || seen.add(path).size > REFERENCES_MAX) continue;
      const { status, body } = await this.#call(path);
      if (status !== 200 || typeof body.schema !== 'string')
        throw this.#refusal(`give version ${version} of the subject ${shown(subject)}`, status, body);
      referred.push(...(await this.#referredBy(body, subject, seen)), {
        name: String(reference?.name),
        text: body.schema,
      });
    }
    return referred;
  }

  /** Tries again while the registry is away or busy. */
  async #call(path: string, payload?: string): Promise<Reply> {
    const { urls, authorization, timeoutMs, formatName } = this.#access;
    const headers = {
      accept: `${MEDIA_TYPE}, application/json`,
      'content-type': payload === undefined ? undefined : MEDIA_TYPE,
      authorization,
    };
    const deadline = performance.now() + timeoutMs;
    for (let pauseMs = 100; ; pauseMs *= 2) {
      let cause = '';
      for (const url of urls) {
        const signal = AbortSignal.timeout(this.#attemptMs);
        try {
          const { status, text } = await this.#http.send(new URL(url + path), { headers, body: payload, signal });
          if (!isTransient(status)) return { status, body: jsonBodyOf<Body>(text) };
          cause = `it answers with status ${status}`;
        } catch (error) {
          cause = messageOf(error);
        }
      }
      if (performance.now() + pauseMs > deadline) {
        const cure = `check that it runs, and '${formatName}.url'${urls[0].startsWith('https') ? ` and '${formatName}.ssl.truststore.location'` : ''}`;
        throw new AsofError('connection', `cannot reach ${this.#name}: ${cause}; ${cure}`);
      }
      await sleep(pauseMs);
    }
  }

  #refusal(task: string, status: number, { message }: Body, cure?: string): AsofError {
    const { formatName } = this.#access;
    // What a server says of credentials may repeat them.
    if (status === 401 || status === 403) {
      const options = `'${formatName}.basic-auth.user-info' or '${formatName}.bearer-auth.token'`;
      return new AsofError('connection', `${this.#name} denies access (status ${status}) to ${task}; check ${options}`);
    }
    const said = typeof message === 'string' ? `: ${shown(message)}` : '';
    const problem = `${this.#name} did not ${task} (status ${status}${said})`;
    return new AsofError('connection', `${problem}; ${cure ?? `check '${formatName}.url'`}`);
  }
}

/** Any other 404 comes from a wrong address, and says nothing against the record. */
function isUnknown({ status, body }: Reply): boolean {
  return status === 404 && body.error_code === SCHEMA_NOT_FOUND;
}

/** A registry that grants access by subject denies it to an id that has none. */
function mayBeUnknown(reply: Reply): boolean {
  return isUnknown(reply) || reply.status === 403;
}

/** As in `:.orders:`. */
function contextOf(subject: string | undefined): string | undefined {
  return /^:\.[^:]*:/.exec(subject ?? '')?.[0];
}

/** A reference that names no context is in that of its referrer. */
function inContextOf(referrer: string | undefined, subject: string): string {
  return contextOf(subject) === undefined ? (contextOf(referrer) ?? '') + subject : subject;
}

function shown(value: unknown): string {
  return JSON.stringify(value).slice(0, 400);
}
