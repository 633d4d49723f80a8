# One for each shard. SQLite needs a local or block volume, not NFS.

apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nca-shard-0
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nca-shard-1
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests: {storage: 20Gi}
