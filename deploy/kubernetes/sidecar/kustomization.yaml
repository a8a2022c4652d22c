# The launcher beside a runtime that keeps its own image. Runs happen in the
# launcher's container, so that one needs the agent's build tools.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namePrefix: review-
resources:
  - ../base

labels:
  - pairs:
      app.kubernetes.io/instance: review
    includeSelectors: true

images:
  - name: launcher-base
    newName: registry.example.com/agents/launcher-base
    newTag: "1.0.0"

configMapGenerator:
  - name: environment
    behavior: merge
    literals:
      - AGENT_ID=review

patches:
  - path: runtime.yaml
