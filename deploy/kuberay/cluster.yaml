# Shard 0 and the gateway are on the head. For each further shard, add a worker group of one replica
# that declares it, add a claim to volumes.yaml, and raise NCA_CLUSTER__SHARDS.

apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: nca
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams:
      include-dashboard: "false"
      num-cpus: "2"
      object-store-memory: "104857600"
      resources: '"{\"shard:0\": 1}"'
    template:
      metadata:
        labels: {app: nca, role: gateway}
      spec:
        automountServiceAccountToken: false
        # Otherwise a service named nca would set variables that begin with NCA_.
        enableServiceLinks: false
        securityContext: &user
          runAsNonRoot: true
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: nca
            envFrom: &settings
              - configMapRef: {name: nca}
              - secretRef: {name: nca}
            # KubeRay copies these to the container in which a worker waits for the head.
            env: &token
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: nca, key: RAY_AUTH_TOKEN}
            ports:
              - {name: gcs-server, containerPort: 6379}
            resources: &node
              requests: {cpu: "2", memory: 4Gi}
              limits: {memory: 4Gi}
            securityContext: &unprivileged
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            # KubeRay's own probes ask Ray's dashboard, which the image does not have.
            readinessProbe: &head-answers
              tcpSocket: {port: 6379}
              initialDelaySeconds: 10
            livenessProbe: {<<: *head-answers, failureThreshold: 12}
            volumeMounts: &mounts
              - {name: data, mountPath: /data}
              - {name: models, mountPath: /models}
              - {name: sockets, mountPath: /tmp/ray}
          - name: gateway
            image: nca
            args:
              - bash
              - -c
              - until ray health-check --address 127.0.0.1:6379; do sleep 2; done; exec nca serve --host 0.0.0.0
            envFrom: *settings
            env: *token
            ports:
              - {name: http, containerPort: 8000}
            resources:
              requests: {cpu: 500m, memory: 512Mi}
              limits: {memory: 2Gi}
            securityContext: *unprivileged
            startupProbe:
              httpGet: {path: /health, port: http}
              failureThreshold: 60
            # It restarts a gateway that has lost Ray's head, which it cannot rejoin.
            livenessProbe:
              httpGet: {path: /health, port: http}
              timeoutSeconds: 5
              failureThreshold: 12
            volumeMounts: *mounts
        volumes:
          - {name: data, persistentVolumeClaim: {claimName: nca-shard-0}}
          - {name: models, emptyDir: {}}
          - {name: sockets, emptyDir: {}}
  workerGroupSpecs:
    - groupName: shard-1
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        node-manager-port: "6380"
        num-cpus: "2"
        object-store-memory: "104857600"
        resources: '"{\"shard:1\": 1}"'
      template:
        metadata:
          labels: {app: nca}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *user
          containers:
            - name: ray
              image: nca
              envFrom: *settings
              env: *token
              resources: *node
              securityContext: *unprivileged
              readinessProbe: &node-answers
                tcpSocket: {port: 6380}
                initialDelaySeconds: 10
              livenessProbe: {<<: *node-answers, failureThreshold: 12}
              volumeMounts: *mounts
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: nca-shard-1}}
            - {name: models, emptyDir: {}}
            - {name: sockets, emptyDir: {}}
