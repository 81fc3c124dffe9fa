- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
# Or a Service named almanac-grpc would fill the environment with ALMANAC_GRPC_* variables.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{secretRef: {name: almanac}}]
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
