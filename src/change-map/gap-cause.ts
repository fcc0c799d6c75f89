/** Why changes may have been missed. These words are stored, and appear in status and metrics. */
export const GAP_CAUSES = [
  // Raised by the listener.
  'takeover',
  'reconnect',
  'emptied',
  'topology',
  'hash',
  // By the listener's buffer, or by a full map.
  'overflow',
  // By the map's own scripts.
  'state',
  'revision',
  'index',
  'withheld',
  // By a call to the API.
  'request',
  'flush',
] as const;

export type GapCause = (typeof GAP_CAUSES)[number];

/**
 * Why a reconcile runs: for a gap, as the first `load`, by the `schedule`, to `recheck` requests that got no answer,
 * or to count a `hold` again.
 */
export const RECONCILE_CAUSES = [...GAP_CAUSES, 'load', 'schedule', 'recheck', 'hold'] as const;

export type ReconcileCause = (typeof RECONCILE_CAUSES)[number];
