import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { token } from './api/client.ts';
import { type Polled, useNow, usePolled } from './api/polling.ts';
import { reportRecovery } from './api/recovery.ts';
import type { RiverList } from './api/replies.ts';
import { Verdict } from './components/verdict.tsx';
import { useFocusKeeping } from './focus.ts';
import { moment } from './format.ts';
import { OVERVIEW_LINK, type Place, usePlace } from './location.ts';
import logoUrl from './logo.svg';
import { EditRiverPage } from './pages/edit-river/edit-river-page.tsx';
import { JobsPage } from './pages/jobs/jobs-page.tsx';
import { NewRiverPage } from './pages/new-river/new-river-page.tsx';
import { OverviewPage } from './pages/overview/overview-page.tsx';
import { RiverPage } from './pages/river/river-page.tsx';
import { type Outage, outageOf, verdictOf } from './status/assessment.ts';
import { extendHistory, type SampleHistory, type Snapshot } from './status/history.ts';

type SignOut = (refused: boolean) => void;

function useHistory({ data, at }: Polled<RiverList>): SampleHistory {
  const history = useRef<SampleHistory>(new Map());
  return useMemo(() => {
    if (data) history.current = extendHistory(history.current, data.rivers, at);
    return history.current;
  }, [data, at]);
}

interface HeaderProps {
  page: Place['page'];
  at: number | undefined;
  outage: Outage | undefined;
  signOut: SignOut;
}

function Header({ page, at, outage, signOut }: HeaderProps) {
  const current = (...pages: Place['page'][]) => (pages.includes(page) ? 'page' : undefined);
  return (
    <header>
      <a class="brand" href={OVERVIEW_LINK}>
        <img src={logoUrl} alt="" />
        grid-river
      </a>
      <nav>
        <a href={OVERVIEW_LINK} aria-current={current('overview', 'river', 'edit')}>
          Rivers
        </a>
        <a href="#jobs" aria-current={current('jobs')}>
          Jobs
        </a>
        <a href="#new" aria-current={current('new')}>
          New river
        </a>
      </nav>
      <span class={`freshness ${outage ? 'bad' : 'idle'}`}>
        {at && `${outage?.isLost ? 'Last answer' : 'Updated'} ${moment(at)}`}
      </span>
      {token.get() && (
        <button type="button" onClick={() => signOut(false)}>
          Sign out
        </button>
      )}
    </header>
  );
}

interface OpenPageProps {
  place: Place;
  snapshot: Snapshot | undefined;
  outage: Outage | undefined;
}

function OpenPage({ place, snapshot, outage }: OpenPageProps) {
  if (place.page === 'new') return <NewRiverPage rivers={snapshot?.rivers} />;
  if (place.page === 'edit') return <EditRiverPage name={place.river} />;
  if (!snapshot) return !outage && <p class="empty">Asking the sidecar…</p>;
  if (place.page === 'jobs') return <JobsPage />;
  if (place.page === 'river') return <RiverPage name={place.river} {...snapshot} />;
  return <OverviewPage {...snapshot} />;
}

/** Polls the sidecar, and shows the open page under any outage. */
export function Shell({ signOut }: { signOut: SignOut }) {
  const [openedAt] = useState(Date.now);
  const listing = usePolled<RiverList>('_river');
  const readiness = usePolled('readyz');
  const history = useHistory(listing);
  const place = usePlace();
  const main = useRef<HTMLElement>(null);
  useFocusKeeping(main, place.hash);

  const isRefused = listing.error?.status === 401;
  const now = useNow();
  const outage = isRefused ? undefined : outageOf(listing, readiness, now, openedAt);
  // Statuses are not shown before it is known whether they can be believed.
  const snapshot =
    listing.data && (readiness.at || readiness.error)
      ? { rivers: listing.data.rivers, history, trusted: !outage, at: listing.at }
      : undefined;
  const headline = (outage ?? (snapshot?.rivers.length ? verdictOf(snapshot.rivers) : undefined))?.headline;
  useLayoutEffect(() => {
    document.title = headline ? `${headline} · grid-river` : 'grid-river';
  }, [headline]);
  useEffect(() => {
    if (isRefused) signOut(token.get() !== null);
  }, [isRefused]);
  useEffect(() => (outage ? reportRecovery : undefined), [outage === undefined]);

  return (
    <>
      <Header page={place.page} at={listing.at} outage={outage} signOut={signOut} />
      <main ref={main} tabindex={-1}>
        {outage && <Verdict tone="bad" headline={outage.headline} detail={outage.detail} />}
        <div class={`page ${outage?.isLost ? 'stale' : ''}`}>
          <OpenPage key={place.hash} place={place} snapshot={snapshot} outage={outage} />
        </div>
      </main>
    </>
  );
}
