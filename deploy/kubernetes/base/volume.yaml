# Outlives the pod: the ledger, the outbox, cooldowns, the CLIs' sessions and
# logins, and the work that an interrupted task goes on with.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: agent
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
