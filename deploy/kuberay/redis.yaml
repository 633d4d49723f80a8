# It only carries cues, so it has no volume.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: nca-redis
spec:
  selector:
    matchLabels: {app: nca, role: redis}
  template:
    metadata:
      labels: {app: nca, role: redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: nca
          args: [redis-server, --save, "", --requirepass, $(REDIS_PASSWORD)]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: nca, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          readinessProbe:
            tcpSocket: {port: redis}
---
apiVersion: v1
kind: Service
metadata:
  name: nca-redis
spec:
  selector: {app: nca, role: redis}
  ports:
    - {name: redis, port: 6379}
