import { useState } from 'preact/hooks';
import { riverPath } from '../../api/client.ts';
import type { VerifyReply } from '../../api/replies.ts';
import { useRequest } from '../../api/request.ts';
import { ActionButton } from '../../components/action-button.tsx';
import { ConcernList } from '../../components/concern-list.tsx';
import { Pill } from '../../components/pill.tsx';
import { Plot } from '../../components/plot.tsx';
import { Verdict } from '../../components/verdict.tsx';
import { count, duration, rate } from '../../format.ts';
import { editLink, OVERVIEW_LINK } from '../../location.ts';
import { actions } from '../../status/actions.ts';
import { standingOf, verdictOf } from '../../status/assessment.ts';
import { isMeasured, type Snapshot } from '../../status/history.ts';
import { type Asked, Explain } from './explain.tsx';
import { Failures } from './failures.tsx';
import { Flow } from './flow.tsx';
import { History } from './history.tsx';
import { RiverDocument } from './river-document.tsx';
import { Search } from './search.tsx';
import { VerifyReport } from './verify-report.tsx';
import { Work } from './work.tsx';

export function RiverPage({ name, rivers, history, trusted, at }: Snapshot & { name: string }) {
  const verification = useRequest<VerifyReply>({ isCostly: true });
  const [asked, setAsked] = useState<Asked>();
  const river = rivers.find((each) => each.name === name);
  if (!river)
    return (
      <section class="card empty">
        <h1>There is no river named {name}</h1>
        <a href={OVERVIEW_LINK}>See all rivers</a>
      </section>
    );
  const samples = history.get(name) ?? [];
  const explain = (id: string) => setAsked({ id });
  const verify = () => verification.isBusy || verification.send('POST', riverPath(name, '_verify'));
  const verdict = verdictOf([river]);
  return (
    <>
      <div class="page-head">
        <div class="title">
          <h1>{name}</h1>
          <Pill {...standingOf(river, trusted)} />
        </div>
        <div class="buttons">
          {river.type !== 'push' && (
            <button type="button" aria-disabled={verification.isBusy} onClick={verify}>
              Verify
            </button>
          )}
          <ActionButton action={river.state === 'paused' ? actions.resume(river) : actions.pause(river)} />
          <a class="button" href={editLink(name)}>
            Edit
          </a>
          {river.type !== 'push' && !river.rebuild && <ActionButton action={actions.rebuild(river)} />}
          {river.previous > 0 && !river.rebuild && <ActionButton action={actions.rollBack(river)} />}
          <ActionButton action={actions.remove(river)} />
        </div>
      </div>
      {trusted && (verdict.tone === 'bad' || (verdict.tone === 'warn' && river.feed === 'scan')) && (
        <Verdict {...verdict} />
      )}
      <ConcernList rivers={[river]} />
      <VerifyReport request={verification} river={river} verify={verify} explain={explain} />
      <Work river={river} />
      {isMeasured(river) && <Flow river={river} latest={samples.at(-1)} />}
      <Search name={name} />
      <div class="columns">
        <Plot
          title="Rate"
          samples={samples}
          at={at}
          series={[
            { field: 'events', label: 'Events' },
            { field: 'writes', label: 'Writes' },
          ]}
          format={rate}
          least={10}
        />
        <Plot
          title="Lag"
          samples={samples}
          at={at}
          series={[{ field: 'lagMs', label: 'Oldest change' }]}
          format={duration}
          least={1000}
        />
        <Plot
          title="Backlog"
          samples={samples}
          at={at}
          series={[{ field: 'pending', label: 'Pending' }]}
          format={count}
          least={10}
        />
      </div>
      {river.failures > 0 && <Failures river={river} explain={explain} />}
      {river.rebuild && river.rebuild.failures > 0 && (
        <Failures river={river} explain={(id) => setAsked({ id, rebuild: true })} rebuild />
      )}
      <Explain river={river} asked={asked} />
      <History river={river} />
      <RiverDocument name={name} />
    </>
  );
}
