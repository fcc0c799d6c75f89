import { expect, test } from 'vitest';
import { outageOf, standingOf, verdictOf } from '../../src/dashboard/status/assessment.ts';
import { concernsOf } from '../../src/dashboard/status/concerns.ts';
import { extendHistory } from '../../src/dashboard/status/history.ts';
import { workOf } from '../../src/dashboard/status/work.ts';

const river = (fields) => ({
  name: 'shop',
  state: 'live',
  lagMs: 0,
  pending: 0,
  failures: 0,
  heldDeletes: 0,
  warnings: [],
  targets: [{ writers: ['a'] }],
  ...fields,
});

test.each([
  [{ lagMs: 4999 }, 'Search is up to date', 'live'],
  [{ lagMs: 5000 }, 'Search is behind on shop', 'behind'],
  [{ failures: 1 }, 'Search is up to date, except for 1 entry', 'live'],
  [{ pending: 3092 }, 'Search is catching up on shop', 'catching up'],
  [{ pending: 300, found: 299, lagMs: 40 }, 'Search is catching up on shop', 'catching up'],
  [{ pending: 300, lagMs: 40 }, 'Search is up to date', 'live'],
  [{ scanAgeMs: 3_600_000 }, 'Search is as of the last scan on shop', 'scanned 60 min ago'],
  [{ state: 'loading' }, 'Search is catching up on shop', 'loading'],
  [{ state: 'reconciling', progress: { routine: false } }, 'Search is catching up on shop', 'reconciling'],
  [{ state: 'reconciling', progress: { routine: true } }, 'Search is up to date', 'live'],
])('judges %j', (fields, headline, label) => {
  expect(verdictOf([river(fields)]).headline).toBe(headline);
  expect(standingOf(river(fields), true).label).toBe(label);
  expect(standingOf(river(fields), false).label).toBe('unknown');
});

test('tells a slow writer from a missing one', () => {
  const fixFor = (writers) => concernsOf([river({ lagMs: 9000, targets: [{ writers }] })])[0].fix;
  expect(fixFor(['a'])).toContain('faster than they are written');
  expect(fixFor(['a', null])).toContain("No sidecar holds a writer's lease");
});

test('an outage that many rivers report is one concern, and the first', () => {
  const problem = { cause: 'The grid is away', fix: 'Start it' };
  const blocked = ['b', 'c'].map((name) => river({ name, state: 'blocked', lagMs: 9000, problem }));
  const concerns = concernsOf([river({ failures: 2 }), ...blocked]);
  expect(concerns.map(({ cause, rivers }) => [cause, rivers.length])).toEqual([
    ['The grid is away', 2],
    ['2 entries cannot be indexed', 1],
  ]);
});

test('an old status is not believed, even if the sidecar is ready', () => {
  expect(outageOf({ at: 1000 }, { at: 9000 }, 9000, 0)).toBeUndefined();
  expect(outageOf({ at: 1000 }, { at: 9000 }, 9001, 0).headline).toBe('The status is late');
  expect(outageOf({}, {}, 9001, 0).headline).toBe('The sidecar cannot be reached');
});

test('a rate is unknown at first, after the counters were lost and after a silence', () => {
  let history = new Map();
  const rateAt = (seconds, events) => {
    const counters = { events, indexed: 0, deleted: 0 };
    history = extendHistory(history, [river({ counters })], seconds * 1000);
    return history.get('shop').at(-1).events;
  };
  const rates = [rateAt(0, 100), rateAt(2, 300), rateAt(4, 0), rateAt(400, 900), rateAt(402, 920)];
  expect(rates).toEqual([undefined, 100, undefined, undefined, 10]);
  expect(history.get('shop')).toHaveLength(2);
});

test('a first load has no total, and a reconcile has', () => {
  const loading = {
    state: 'loading',
    pending: 5,
    progress: { compared: 0, documents: 0, scanned: 1200, firstLoad: true },
  };
  expect(workOf(river(loading))).toEqual([{ title: 'First load', detail: '1,200 keys read, 5 pending' }]);
  const progress = { compared: 50, documents: 100, scanned: 0 };
  expect(workOf(river({ state: 'reconciling', progress }))).toMatchObject([
    { title: 'Reconcile', detail: '50 of 100 documents compared, 0 pending', share: 0.25 },
  ]);
  const resumed = { ...progress, cause: 'reconnect', resumed: true };
  expect(workOf(river({ state: 'reconciling', progress: resumed }))).toMatchObject([
    { detail: '50 of 100 documents compared, 0 pending · cause: reconnect · resumed' },
  ]);
});

test("a reindex's bar goes by the size of the old index, while that fits", () => {
  const rebuild = (scanned) => ({
    kind: 'reindex',
    expected: 400,
    pending: 0,
    progress: { firstLoad: true, documents: 0, scanned },
  });
  expect(workOf(river({ rebuild: rebuild(100) }))).toMatchObject([
    { detail: '100 of about 400 keys read, 0 pending', share: 0.25 },
  ]);
  expect(workOf(river({ rebuild: rebuild(500) }))).toMatchObject([
    { detail: '500 keys read, 0 pending', share: undefined },
  ]);
});
