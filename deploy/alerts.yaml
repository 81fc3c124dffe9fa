# Prometheus alerting rules. Every worker reports the same scheduler gauges, hence `max`.
groups:
  - name: almanac
    rules:
      - alert: AlmanacWorkOverdue
        expr: max by (scheduler) (lifecycle_scheduler_oldest_overdue_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A timer or chore of {{ $labels.scheduler }} has waited {{ $value | humanizeDuration }}."
      - alert: AlmanacWorkPostponed
        expr: max by (scheduler) (lifecycle_scheduler_oldest_postponed_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Work of {{ $labels.scheduler }} has been put off for {{ $value | humanizeDuration }}. The admin's Scheduler page says why."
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
          summary: "{{ $value }} timers or chores have used all their attempts. Retry or cancel them in the admin."
      # Workers count the linked regions, since a link role that is not running reports nothing.
      - alert: AlmanacNoLink
        expr: max by (region) (almanac_region_linked) unless on (region) almanac_link_sync_age_seconds
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No link role is reporting on region {{ $labels.region }}. Start `almanac serve link`."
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
      - alert: AlmanacDeletionWaiting
        expr: max by (region) (almanac_deletion_wait_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A deletion in {{ $labels.region }} has waited {{ $value | humanizeDuration }} for its content to be stored."
      - alert: AlmanacPolicyRefused
        expr: max by (region, policy) (almanac_policy_refusals) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} actions of policy {{ $labels.policy }} in {{ $labels.region }} were refused. Its page says why."
      - alert: AlmanacPolicyPaused
        expr: max by (region, policy) (almanac_policy_paused) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Policy {{ $labels.policy }} in {{ $labels.region }} is paused. Its page says why."
      - alert: AlmanacUsageStale
        expr: max by (region) (almanac_usage_age_seconds) > 7200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Usage in {{ $labels.region }} is up to {{ $value | humanizeDuration }} old."
      - alert: AlmanacNotificationsFailed
        expr: max by (channel) (almanac_notifications_failed) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} notifications to {{ $labels.channel }} could not be sent."
