import { Type } from 'typebox';
import { notReady, QueryError } from '../runtime/queries/errors.js';
import type { RunPhase } from '../runtime/status.js';
import { AsofError } from '../types/errors.js';
import type { AddRoutes } from './context.js';
import { HttpError, sendJson } from './errors.js';
import { NOT_READY } from './schemas.js';

const tags = ['operations'];

export const addStatusRoutes: AddRoutes = (app, context) => {
  const Ok = Type.Object(
    { status: Type.String(), phase: Type.Optional(Type.String()) },
    { description: 'All is well' },
  );
  const response = { 200: Ok, ...NOT_READY };

  /** Probes send no token, so the answers name nothing of the script or its data. */
  const addProbe = (name: string, summary: string, answer: () => Promise<object> | object): void => {
    const schema = { operationId: name, summary, tags, response, security: [] };
    app.get(`/${name}`, { schema, config: { isPublic: true } }, answer);
  };
  const livePhase = (): RunPhase | undefined => {
    const { phase, commits } = context.served().status?.() ?? {};
    if (phase === 'failed') throw new QueryError('closed', 'the run has failed');
    if (commits?.hasStopped)
      throw new HttpError(503, `nothing has been committed for ${Math.floor(commits.ageMs / 1000)} s`, 'stalled');
    return phase;
  };

  addProbe('health', 'Whether the run has not failed, and commits', () => ({ status: 'ok', phase: livePhase() }));

  addProbe('ready', 'Whether this instance is healthy, and has restored and read its stores', async () => {
    const phase = livePhase();
    if (phase === 'starting' || phase === 'restoring') throw notReady(`the run is ${phase}`);
    const { queries } = context.served();
    try {
      await (queries.source.checkOwnShare?.() ?? queries.checkReady());
    } catch (error) {
      throw error instanceof AsofError ? notReady('a store cannot answer yet') : error;
    }
    return { status: 'ready', phase };
  });

  const Status = Type.Object(
    {
      phase: Type.String(),
      stats: Type.Unknown({ description: 'As --stats writes them' }),
      steps: Type.Array(Type.Unknown()),
      commits: Type.Optional(Type.Unknown()),
      group: Type.Optional(Type.Unknown()),
    },
    { description: 'The run at this moment' },
  );
  const summary = 'Each step of the plan, with its rows, watermark and waiting events';
  app.get('/status', { schema: { operationId: 'status', summary, tags, response: { 200: Status } } }, (_, reply) => {
    const status = context.served().status?.();
    if (status === undefined)
      throw new HttpError(404, 'this process only reads the state; ask one that runs the pipeline');
    return sendJson(reply, JSON.stringify(status));
  });
};
