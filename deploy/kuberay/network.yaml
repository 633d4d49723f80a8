apiVersion: v1
kind: Service
metadata:
  name: nca
spec:
  selector: {app: nca, role: gateway}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Ray and Redis carry users' text unencrypted, so only the gateway's port is open to other pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nca
spec:
  podSelector:
    matchLabels: {app: nca}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: nca}
    - ports:
        - port: 8000
