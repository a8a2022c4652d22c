# One agent: the launcher, its character and its volume. Lay one of the
# examples beside this directory over it. See docs/guide/pod.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - volume.yaml

labels:
  - pairs:
      app.kubernetes.io/name: launcher
    includeSelectors: true

configMapGenerator:
  - name: character
    files:
      - character.json
    # One name for good: a change then reaches the running launcher, with no restart.
    options:
      disableNameSuffixHash: true
  - name: environment
    literals:
      - AGENT_ID=agent
      - CONDUCTOR_BASE_URL=http://conductor:8080
      # A conductor that sees cache counts prices the event again, from a stale
      # table of its own. "basic" leaves them out, so it keeps the launcher's cost.
      - LAUNCHER_CONDUCTOR_FORMAT=basic
