# Every sidecar reports the same figures of a river, so those are aggregated with max, never with sum.
groups:
  - name: grid-river
    rules:
      - alert: GridRiverBlocked
        expr: max by (group, river) (grid_river_state{state="blocked"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The river {{ $labels.river }} is blocked"
          description: "grid-river status {{ $labels.river }} gives the cause and its fix."

      - alert: GridRiverLagging
        expr: >-
          max by (group, river, index) (grid_river_lag_seconds) > 60
          unless on (group, river) grid_river_state{state=~"paused|blocked"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The index {{ $labels.index }} is {{ $value | humanizeDuration }} behind"
          description: "Look at the bulk latency and at the river's throttles; raise index.partitions if one sidecar is busy."

      - alert: GridRiverUnattended
        expr: >-
          max by (group, river, role) (grid_river_vacant_leases) > 0
          unless on (group, river) grid_river_state{state="paused"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The river {{ $labels.river }} has no {{ $labels.role }}"
          description: "No sidecar takes the lease. Run grid-river doctor."

      - alert: GridRiverBackendDown
        expr: max by (group, backend) (grid_river_sidecar_backend_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No sidecar of {{ $labels.group }} can use {{ $labels.backend }}"
          description: "GET /readyz gives the cause. The rivers catch up by themselves once it is back."

      - alert: GridRiverAbsent
        expr: absent(up{job="grid-river"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No sidecar can be scraped
          description: Either none runs, or Prometheus has the wrong address or token.

      - alert: GridRiverSidecarDown
        expr: up{job="grid-river"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The sidecar {{ $labels.instance }} cannot be scraped"
          description: The other sidecars take its rivers over.

      - alert: GridRiverSidecarCutOff
        expr: >-
          grid_river_sidecar_backend_up == 0
          and on (group, backend) grid_river_sidecar_backend_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.backend }}, though others can"
          description: Run grid-river doctor in its container.

      - alert: GridRiverUnreported
        expr: >-
          min by (group) (grid_river_sidecar_unreported_rivers) > 0
          and on (group) grid_river_sidecar_backend_up{backend="redis"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} rivers of {{ $labels.group }} have no figures"
          description: Their other alerts cannot fire. grid-river list shows their state.

      - alert: GridRiverDeletesHeld
        expr: max by (group, river, index) (grid_river_held_deletes) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} deletes from {{ $labels.index }} are held"
          description: "Put the entries back, or release the deletes as grid-river status {{ $labels.river }} says."

      - alert: GridRiverEntriesFailing
        expr: max by (group, river, index) (grid_river_failed_entries) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} entries cannot be indexed in {{ $labels.index }}"
          description: "grid-river failures {{ $labels.river }} gives their reasons."

      # Not "flush", "request" and "revision", which users cause on purpose.
      - alert: GridRiverFrequentGaps
        expr: max by (group, river, cause) (increase(grid_river_gaps_total{cause!~"flush|request|revision"}[30m])) > 10
        labels: { severity: warning }
        annotations:
          summary: "The river {{ $labels.river }} keeps reconciling after gaps ({{ $labels.cause }})"
          description: Nothing is lost, but each gap costs a scan of the grid.

      - alert: GridRiverSlowBulks
        expr: >-
          histogram_quantile(0.99,
          sum by (group, river, le) (rate(grid_river_sidecar_bulk_duration_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Bulk requests of {{ $labels.river }} take {{ $value | humanizeDuration }}"
          description: Add capacity to the search cluster, or lower index.bulkSize or index.bulkThreadLimit.

      - alert: GridRiverRebuildBlocked
        expr: max by (group, river) (grid_river_rebuild_state{state="blocked"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The rebuild of {{ $labels.river }} is blocked"
          description: "Search still uses the old index. grid-river status {{ $labels.river }} gives the cause."

      - alert: GridRiverLeftPaused
        expr: max by (group, river) (grid_river_state{state="paused"}) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The river {{ $labels.river }} has been paused for an hour"
          description: "grid-river resume {{ $labels.river }} lets it write again."
