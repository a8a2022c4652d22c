apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: launcher
  labels:
    app.kubernetes.io/name: launcher
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/name: launcher
  podMetricsEndpoints:
    # Often, because a pod may live for only one task.
    - port: metrics
      interval: 15s
