# `promtool test rules deploy/alerts.test.yaml`. Each alert is quiet at first, and then fires only for what is wrong.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'lifecycle_scheduler_oldest_overdue_seconds{scheduler="journals",instance="a"}', values: 600x30}
      - {series: 'lifecycle_scheduler_oldest_overdue_seconds{scheduler="journals",instance="b"}', values: 600x30}
      - {series: 'lifecycle_scheduler_oldest_overdue_seconds{scheduler="journals-chores"}', values: 2x30}
    alert_rule_test:
      - {alertname: AlmanacWorkOverdue, eval_time: 2m}
      - alertname: AlmanacWorkOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, scheduler: journals}
            exp_annotations:
              summary: "A timer or chore of journals has waited 10m 0s."
  - interval: 1m
    input_series:
      - {series: 'lifecycle_scheduler_oldest_postponed_seconds{scheduler="journals"}', values: 7200x30}
      - {series: 'lifecycle_scheduler_oldest_postponed_seconds{scheduler="journals-chores"}', values: 600x30}
    alert_rule_test:
      - {alertname: AlmanacWorkPostponed, eval_time: 2m}
      - alertname: AlmanacWorkPostponed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, scheduler: journals}
            exp_annotations:
              summary: "Work of journals has been put off for 2h 0m 0s. The admin's Scheduler page says why."
  - interval: 1m
    input_series:
      - {series: 'lifecycle_scheduler_pending{scheduler="journals"}', values: 0x5 stale}
    alert_rule_test:
      - {alertname: AlmanacNoWorker, eval_time: 2m}
      - alertname: AlmanacNoWorker
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker is reporting, so nothing that is scheduled will run."
  - interval: 1m
    input_series:
      - {series: 'lifecycle_scheduler_failed{scheduler="journals"}', values: 0x5 2x25}
    alert_rule_test:
      - {alertname: AlmanacTransitionsFailed, eval_time: 2m}
      - alertname: AlmanacTransitionsFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, scheduler: journals}
            exp_annotations:
              summary: "2 timers or chores have used all their attempts. Retry or cancel them in the admin."
  - interval: 1m
    input_series:
      - {series: 'almanac_region_linked{region="eu",instance="worker"}', values: 1x30}
      - {series: 'almanac_link_sync_age_seconds{region="eu",instance="link"}', values: 1x5 stale}
      - {series: 'almanac_region_linked{region="us",instance="worker"}', values: 1x30}
      - {series: 'almanac_link_sync_age_seconds{region="us",instance="link"}', values: 1x30}
    alert_rule_test:
      - {alertname: AlmanacNoLink, eval_time: 2m}
      - alertname: AlmanacNoLink
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, region: eu}
            exp_annotations:
              summary: "No link role is reporting on region eu. Start `almanac serve link`."
  - interval: 1m
    input_series:
      - {series: 'almanac_link_sync_age_seconds{region="eu"}', values: 900x30}
      - {series: 'almanac_link_sync_age_seconds{region="us"}', values: 5x30}
    alert_rule_test:
      - {alertname: AlmanacLinkStale, eval_time: 2m}
      - alertname: AlmanacLinkStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu}
            exp_annotations:
              summary: "Region eu last heard from its cluster 15m 0s ago."
  - interval: 1m
    input_series:
      - {series: 'almanac_link_stopped{region="eu"}', values: 0x5 1x25}
    alert_rule_test:
      - {alertname: AlmanacLinkStopped, eval_time: 2m}
      - alertname: AlmanacLinkStopped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, region: eu}
            exp_annotations:
              summary: "The link of region eu waits for an operator. See `almanac regions list`."
  - interval: 1m
    input_series:
      - {series: 'almanac_deletion_wait_seconds{region="eu"}', values: 7200x30}
      - {series: 'almanac_deletion_wait_seconds{region="us"}', values: 180x30}
    alert_rule_test:
      - {alertname: AlmanacDeletionWaiting, eval_time: 2m}
      - alertname: AlmanacDeletionWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu}
            exp_annotations:
              summary: "A deletion in eu has waited 2h 0m 0s for its content to be stored."
  - interval: 1m
    input_series:
      - {series: 'almanac_policy_refusals{region="eu",policy="expire"}', values: 3x30}
      - {series: 'almanac_policy_refusals{region="eu",policy="retried"}', values: 3x5 0x25}
    alert_rule_test:
      - {alertname: AlmanacPolicyRefused, eval_time: 2m}
      - alertname: AlmanacPolicyRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu, policy: expire}
            exp_annotations:
              summary: "3 actions of policy expire in eu were refused. Its page says why."
  - interval: 1m
    input_series:
      - {series: 'almanac_usage_age_seconds{region="eu"}', values: 172800x30}
      - {series: 'almanac_usage_age_seconds{region="us"}', values: 3600x30}
    alert_rule_test:
      - {alertname: AlmanacUsageStale, eval_time: 2m}
      - alertname: AlmanacUsageStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu}
            exp_annotations:
              summary: "Usage in eu is up to 2d 0h 0m 0s old."
  - interval: 1m
    input_series:
      - {series: 'almanac_notifications_failed{channel="on-call"}', values: 4x30}
      - {series: 'almanac_notifications_failed{channel="recovered"}', values: 4x5 0x25}
    alert_rule_test:
      - {alertname: AlmanacNotificationsFailed, eval_time: 2m}
      - alertname: AlmanacNotificationsFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, channel: on-call}
            exp_annotations:
              summary: "4 notifications to on-call could not be sent."
  - interval: 1m
    input_series:
      - {series: 'almanac_policy_paused{region="eu",policy="expire"}', values: 1x30}
      - {series: 'almanac_policy_paused{region="eu",policy="running"}', values: 0x30}
    alert_rule_test:
      - {alertname: AlmanacPolicyPaused, eval_time: 2m}
      - alertname: AlmanacPolicyPaused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu, policy: expire}
            exp_annotations:
              summary: "Policy expire in eu is paused. Its page says why."
