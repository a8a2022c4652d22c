apiVersion: batch/v1
kind: Job
metadata:
  name: task
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
      # Bad input, and a limit that the config set: another try would change nothing.
      - action: FailJob
        onExitCodes: { containerName: launcher, operator: In, values: [2, 3] }
      - action: Ignore
        onPodConditions:
          - { type: DisruptionTarget, status: "True" }
  template:
    spec:
      restartPolicy: Never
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
          command: [launcher, run]
          # With --task, the next pod goes on where a killed one stopped. --wait sits out a quota.
          args: [--prompt-file, /task/prompt, --task, update-dependencies, --wait]
          envFrom:
            - configMapRef:
                name: environment
            - secretRef:
                name: credentials
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: character, mountPath: /config, readOnly: true }
            - { name: task, mountPath: /task, readOnly: true }
            - { name: data, mountPath: /home/agent, subPath: home }
            - { name: data, mountPath: /workspace, subPath: workspace }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: character
          configMap:
            name: character
        - name: task
          configMap:
            name: task
        - name: data
          persistentVolumeClaim:
            claimName: agent
        - name: tmp
          emptyDir: {}
