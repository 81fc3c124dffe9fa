apiVersion: v1
kind: Service
metadata: {name: almanac-web}
spec:
  selector: {app: almanac, role: web}
  ports: [{name: http, port: 8000}]
---
apiVersion: v1
kind: Service
metadata: {name: almanac-grpc}
spec:
  selector: {app: almanac, role: grpc}
  ports: [{name: grpc, port: 50051}]
