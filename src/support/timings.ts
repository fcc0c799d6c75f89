/**
 * The timeouts and intervals, in milliseconds, that decide how soon a sidecar reacts to a fault. They are no user
 * settings: the sidecars of a group must agree on them. Tests replace them, so read each one at the time of use.
 */
export const timings = {
  /** How long a lease, and a sidecar's membership of its group, last without a renewal. */
  leaseMs: 3000,
  leaseRenewalMs: 1000,
  /** A Redis connection is closed if it does not connect, or answer a command, within this time. */
  redisTimeoutMs: 4000,
  /** The interval of the state store's checks of its subscriber connection and of the group's protocol. */
  stateStoreHeartbeatMs: 2000,
  /**
   * How long the group must list no older sidecar before a newer one takes over. It exceeds `leaseRenewalMs`, since a
   * state store that has lost its data lists a live sidecar only from that sidecar's next report.
   */
  olderSidecarAbsenceMs: 2500,
  searchRequestTimeoutMs: 20_000,
  /** For requests that read a little metadata. A search server that exceeds it is reported as unreachable. */
  searchMetadataTimeoutMs: 4000,
  /** With several search nodes, a request that takes this long starts probes, which repeat after this delay. */
  searchProbeIntervalMs: 500,
  /** Together with `searchProbeIntervalMs` it is below `searchMetadataTimeoutMs`, so a read fails over in time. */
  searchProbeTimeoutMs: 2500,
  /** A bulk request without a response after this time is shown as a problem, while it stays open. */
  bulkStallMs: 6000,
  /** A batch stops waiting for a model or a cached module that has returned no result for this time. */
  resultStallMs: 5000,
  /** The longest delay between two attempts of a failed operation, unless its caller sets another. */
  maxBackoffMs: 2000,
  registryPollMs: 2000,
  indexCheckMs: 2000,
  /** The sidecar that changes a river removes the unused indices and maps. Any other does so after this delay. */
  cleanupDelayMs: 5000,
  /** How long readiness, and a lease transfer that only balances the load, wait for a standby to receive a watermark. */
  standbyProofTimeoutMs: 10_000,
  /** The delay of the first recount of held deletes, which finds entries that were re-created without an event. */
  firstRecountMs: 5000,
  /** A preview stops reading more keys after this time. */
  previewScanTimeoutMs: 10_000,
};
