# Policies for the example journals: `policies import examples/policies.yaml`. Each only previews until it is enabled.
policies:
  - name: cool-down
    selector: topic=clicks
    action: update
    update: {labels: {tier: cold}, fragment: {retention: 30d}}
    after: 90d
    since: modified

  - name: expire-dev
    selector: env=dev
    action: delete
    after: 14d
    since: modified
    grace: 2d

  - name: freeze-trials
    selector: plan=trial
    action: freeze
    after: 30d
    since: created

  - name: nightly-prune
    selector: env=prod
    where: fragment.retention!=unset
    action: prune
    cron: 0 3 * * *
    zone: Europe/Berlin
