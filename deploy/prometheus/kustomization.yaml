# Needs the Prometheus Operator. Apply it once for the cluster, not for each agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - podmonitor.yaml
  - prometheusrule.yaml
