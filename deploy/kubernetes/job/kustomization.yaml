# One task as a Job, with `launcher run` as PID 1 and no runtime.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namePrefix: nightly-
resources:
  - ../base
  - job.yaml

labels:
  - pairs:
      app.kubernetes.io/name: launcher
      app.kubernetes.io/instance: nightly
    includeTemplates: true

images:
  - name: launcher-base
    newName: registry.example.com/agents/launcher-base
    newTag: "1.0.0"

configMapGenerator:
  - name: environment
    behavior: merge
    literals:
      - AGENT_ID=nightly
  - name: task
    literals:
      - prompt=Update the dependencies of acme/shop and open a pull request.

patches:
  - patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: agent
