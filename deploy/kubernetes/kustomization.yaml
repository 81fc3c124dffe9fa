# docs/deploying.md has the steps, and the Secret named `almanac` that these expect.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, roles.yaml, services.yaml]
images:
  - {name: almanac, newName: almanac, newTag: 0.2.0}
patches:
  - {path: every-pod.yaml, target: {kind: Deployment|Job}}
  - {path: every-role.yaml, target: {kind: Deployment}}
