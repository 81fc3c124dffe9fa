# A small shop's journals. `serve --demo` loads them, and so does `journals apply examples/journals.yaml`.
replication: 3
fragment:
  length: 134217728
  compression_codec: SNAPPY
  stores: [s3://example-fragments/]
  refresh_interval: 5m
  flush_interval: 1h
labels:
  - {name: content-type, value: application/x-ndjson}
  - {name: env, value: prod}
children:
  - name: recovery/
    labels:
      - {name: content-type, value: application/x-gazette-recoverylog}
    children:
      - name: recovery/billing/shard-000
      - name: recovery/billing/shard-001

  - name: scratch/
    replication: 1
    fragment: {retention: 48h}
    labels:
      - {name: env, value: dev}
    children:
      - name: scratch/load-test
      - name: scratch/schema-trial
        flags: O_RDONLY

  - name: tenants/
    fragment: {retention: 2160h}
    children:
      - name: tenants/alder/
        labels:
          - {name: plan, value: enterprise}
          - {name: tenant, value: alder}
        children:
          - name: tenants/alder/clicks/
            labels: [{name: topic, value: clicks}]
            children:
              - name: tenants/alder/clicks/part-000
              - name: tenants/alder/clicks/part-001
              - name: tenants/alder/clicks/part-002
          - name: tenants/alder/orders/
            labels: [{name: topic, value: orders}]
            children:
              - name: tenants/alder/orders/part-000
              - name: tenants/alder/orders/part-001
      - name: tenants/birch/
        labels:
          - {name: plan, value: team}
          - {name: tenant, value: birch}
        children:
          - name: tenants/birch/clicks/
            labels: [{name: topic, value: clicks}]
            children:
              - name: tenants/birch/clicks/part-000
              - name: tenants/birch/clicks/part-001
              - name: tenants/birch/clicks/part-002
          - name: tenants/birch/orders/
            labels: [{name: topic, value: orders}]
            children:
              - name: tenants/birch/orders/part-000
              - name: tenants/birch/orders/part-001
      - name: tenants/cedar/
        labels:
          - {name: plan, value: trial}
          - {name: tenant, value: cedar}
        children:
          - name: tenants/cedar/clicks/
            labels: [{name: topic, value: clicks}]
            children:
              - name: tenants/cedar/clicks/part-000
              - name: tenants/cedar/clicks/part-001
              - name: tenants/cedar/clicks/part-002
          - name: tenants/cedar/orders/
            labels: [{name: topic, value: orders}]
            children:
              - name: tenants/cedar/orders/part-000
              - name: tenants/cedar/orders/part-001
