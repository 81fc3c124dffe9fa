# The drain, the grace period and the telemetry flush take at most 25 s.
- op: add
  path: /spec/template/spec/terminationGracePeriodSeconds
  value: 30
- op: add
  path: /spec/strategy
  value: {rollingUpdate: {maxUnavailable: 0}}
- op: add
  path: /spec/template/metadata/annotations
  value: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
- op: add
  path: /spec/template/spec/containers/0/readinessProbe
  value: {httpGet: {path: /readyz, port: 8000}, periodSeconds: 2, failureThreshold: 2, timeoutSeconds: 2}
- op: add
  path: /spec/template/spec/containers/0/livenessProbe
  value: {httpGet: {path: /healthz, port: 8000}, periodSeconds: 10, failureThreshold: 6, timeoutSeconds: 5}
