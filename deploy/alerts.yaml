# Prometheus alerting rules. Every worker reports the same scheduler gauges, hence `max`.
groups:
  - name: almanac
    rules:
      - alert: AlmanacWorkOverdue
        expr: max by (scheduler) (lifecycle_scheduler_oldest_overdue_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A transition of {{ $labels.scheduler }} has waited {{ $value | humanizeDuration }}."
      - alert: AlmanacNoWorker
        expr: absent(lifecycle_scheduler_pending)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is reporting, so nothing that is scheduled will run.
      - alert: AlmanacTransitionsFailed
        expr: max by (scheduler) (lifecycle_scheduler_failed) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} transitions have used all their attempts. Retry or cancel them in the admin."
      - alert: AlmanacLinkStale
        expr: min by (region) (almanac_link_sync_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Region {{ $labels.region }} last heard from its cluster {{ $value | humanizeDuration }} ago."
      - alert: AlmanacLinkStopped
        expr: max by (region) (almanac_link_stopped) > 0
        labels: {severity: critical}
        annotations:
          summary: "The link of region {{ $labels.region }} waits for an operator. See `almanac regions list`."
