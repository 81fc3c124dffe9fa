apiVersion: apps/v1
kind: Deployment
metadata: {name: almanac-web}
spec:
  replicas: 2
  selector: {matchLabels: {app: almanac, role: web}}
  template:
    metadata: {labels: {app: almanac, role: web}}
    spec:
      containers:
        - name: almanac
          image: almanac
          args: [serve, web]
          resources: {requests: {cpu: 250m, memory: 512Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: almanac-grpc}
spec:
  replicas: 2
  selector: {matchLabels: {app: almanac, role: grpc}}
  template:
    metadata: {labels: {app: almanac, role: grpc}}
    spec:
      containers:
        - name: almanac
          image: almanac
          args: [serve, grpc]
          resources: {requests: {cpu: 250m, memory: 512Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: almanac-worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: almanac, role: worker}}
  template:
    metadata: {labels: {app: almanac, role: worker}}
    spec:
      containers:
        - name: almanac
          image: almanac
          args: [serve, worker]
          resources: {requests: {cpu: 250m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: almanac-link}
spec:
  replicas: 2
  selector: {matchLabels: {app: almanac, role: link}}
  template:
    metadata: {labels: {app: almanac, role: link}}
    spec:
      containers:
        - name: almanac
          image: almanac
          args: [serve, link]
          resources: {requests: {cpu: 250m, memory: 512Mi}}
