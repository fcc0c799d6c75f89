import { useMemo } from 'preact/hooks';
import type { VerifyReport as Report, RiverStatus, VerifyReply } from '../../api/replies.ts';
import type { ApiRequest } from '../../api/request.ts';
import { ActionButton } from '../../components/action-button.tsx';
import { Progress } from '../../components/progress.tsx';
import { duration, moment } from '../../format.ts';
import { actions } from '../../status/actions.ts';
import { differencesIn, verifySummary } from '../../status/differences.ts';

interface FindingsProps {
  /** Only if the river has several. */
  index: string | undefined;
  report: Report;
  isPaused: boolean;
  explain(id: string): void;
}

const Findings = ({ index, report, isPaused, explain }: FindingsProps) => (
  <div>
    <strong>
      {index && `${index}: `}
      {verifySummary(report, isPaused)}
    </strong>
    {differencesIn(report).map((kind) => (
      <p key={kind} class="samples">
        <span class="muted">Some {kind}:</span>
        {report.samples[kind].map((id) => (
          <button key={id} type="button" class="id" onClick={() => explain(id)}>
            {id}
          </button>
        ))}
      </p>
    ))}
  </div>
);

interface VerifyReportProps {
  request: ApiRequest<VerifyReply>;
  river: RiverStatus;
  verify(): void;
  explain(id: string): void;
}

export function VerifyReport({ request, river, verify, explain }: VerifyReportProps) {
  const { isBusy, answer, error, at, cancel } = request;
  const reconciled = river.targets.map(({ reconciledAt }) => reconciledAt).join();
  const isOutdated = useMemo(() => reconciled, [at]) !== reconciled;
  if (!isBusy && at === undefined) return null;
  const differs = answer !== undefined && differencesIn(answer).length > 0;
  const tone = isOutdated ? 'idle' : answer && !differs && answer.pending === 0 ? 'good' : 'warn';
  const reports: [string | undefined, Report][] = answer?.indices
    ? Object.entries(answer.indices)
    : answer
      ? [[undefined, answer]]
      : [];
  const close = (
    <button type="button" onClick={cancel}>
      {isBusy ? 'Stop' : 'Close'}
    </button>
  );
  return (
    <section class="card" aria-label="Verification">
      {isBusy || at === undefined ? (
        <Progress title="Verifying" detail="comparing every entry with the index">
          {close}
        </Progress>
      ) : (
        <div class={`concern ${tone}`}>
          <div class="what">
            <div role="status">
              {error?.message}
              {reports.map(([index, report]) => (
                <Findings
                  key={index}
                  index={index}
                  report={report}
                  isPaused={answer?.paused === true}
                  explain={explain}
                />
              ))}
            </div>
            <small>
              As of {moment(at)}, {duration(Math.max(0, Date.now() - at))} ago.
              {isOutdated && ' A reconcile has ended since, so this may no longer be true.'}
            </small>
          </div>
          {differs && !isOutdated && <ActionButton action={actions.repair(river)} />}
          {isOutdated && (
            <button type="button" onClick={verify}>
              Check again
            </button>
          )}
          {close}
        </div>
      )}
    </section>
  );
}
