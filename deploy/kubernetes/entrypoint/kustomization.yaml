# The launcher as the pod's init. The image is a stack image built on
# Dockerfile.base; its CMD, the agent's runtime, runs under the launcher and is
# handed LAUNCHER_URL and LAUNCHER_API_TOKEN.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namePrefix: dev-
resources:
  - ../base

labels:
  - pairs:
      app.kubernetes.io/instance: dev
    includeSelectors: true

images:
  - name: launcher-base
    newName: registry.example.com/agents/node-stack
    newTag: "1.0.0"

configMapGenerator:
  - name: environment
    behavior: merge
    literals:
      - AGENT_ID=dev
