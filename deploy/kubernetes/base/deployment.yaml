apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  # No replica count, which is left to a scaler: 0 or 1, as there is one volume.
  strategy:
    type: Recreate
  template:
    spec:
      # The drain (20 s), then time to stop the CLIs, flush, and stop the runtime.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: launcher
          image: launcher-base
          envFrom:
            - configMapRef:
                name: environment
            - secretRef:
                name: credentials
          ports:
            - name: metrics
              containerPort: 9464
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            # Patient: a build may starve the pod, and a restart ends its runs.
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          # A CLI takes about 200 MB a run; the rest is for the agent's builds.
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # No subPath here: it would never see a changed ConfigMap.
            - { name: character, mountPath: /config, readOnly: true }
            - { name: data, mountPath: /home/agent, subPath: home }
            - { name: data, mountPath: /workspace, subPath: workspace }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: character
          configMap:
            name: character
        - name: data
          persistentVolumeClaim:
            claimName: agent
        - name: tmp
          emptyDir: {}
