import { flowsThroughLogs } from '../../plan/logs.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { applicationOf, obstacleOf, requireName } from './application.js';
import type { Plan } from '../../plan/plan.js';
import { scriptError } from '../../types/errors.js';
import type { Serving } from '../../runtime/job.js';
import { ApplicationJob } from './application-job.js';
import { refuseFolderOfOneProcess } from './job/other-forms.js';

/** Starts an instance if the plan is a Kafka application. */
export function startApplication(plan: Plan, options: JobOptions, serving?: Serving): ApplicationJob | undefined {
  const malformed = options.skipRecords?.find((address) => !/^.+:(0|[1-9]\d*)$/.test(address));
  if (malformed !== undefined) {
    throw scriptError(
      `'${malformed}' names no record to skip; write TOPIC:PARTITION:OFFSET, as in clicks:3:1042, or FILE:LINE`,
    );
  }
  const application = applicationOf(plan);
  if (application === undefined) {
    if (flowsThroughLogs(plan)) {
      const resume = options.state === undefined ? ', and only --state DIR lets it resume where it stopped' : '';
      options.onWarning?.(
        `this script runs in one process, outside any group, as ${obstacleOf(plan)}; a second process would repeat its work${resume}`,
      );
    }
    return undefined;
  }
  if (options.rebuild?.length) {
    const cure =
      "a table that has changed is read again under SET 'asof.state.drop', and all of them after `asof reset`";
    throw scriptError(`--rebuild does not apply to a Kafka application; ${cure}`);
  }
  requireName(application);
  refuseFolderOfOneProcess(application, options.state);
  return new ApplicationJob(application, plan, options, serving);
}
