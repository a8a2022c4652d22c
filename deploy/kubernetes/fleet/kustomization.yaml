# An agent that shares cooldowns, readings and events through the fleet's Valkey.
# Give every agent the same URL. See docs/reference/fleet-store.md.
#
#   kubectl create secret generic fleet-store --from-literal=url=redis://:PASSWORD@valkey:6379
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../entrypoint

patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: agent
      spec:
        template:
          spec:
            containers:
              - name: launcher
                env:
                  - name: LAUNCHER_FLEET_URL
                    valueFrom:
                      secretKeyRef: { name: fleet-store, key: url }
