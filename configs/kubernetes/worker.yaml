# The nodes that run jobs, each with an Intel GPU. scaling.yaml sets their number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidepool-worker
spec:
  # A new pod may have to wait for the GPU of an old one.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidepool
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidepool
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      # Service links would set variables that start with TIDEPOOL_, which could be taken for settings.
      enableServiceLinks: false
      # Keep this above TIDEPOOL_DRAIN_TIMEOUT.
      terminationGracePeriodSeconds: 630
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidepool
          image: tidepool
          args: [serve, --role, worker]
          env:
            # The thresholds in scaling.yaml repeat these two.
            - {name: TIDEPOOL_BUDGET, value: 6GiB}
            - {name: TIDEPOOL_MAX_JOBS, value: "4"}
            - {name: TIDEPOOL_DRAIN_TIMEOUT, value: 10m}
            - name: TIDEPOOL_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: TIDEPOOL_STORE
              valueFrom:
                secretKeyRef: {name: tidepool, key: store}
            - name: TIDEPOOL_TOKEN
              valueFrom:
                secretKeyRef: {name: tidepool, key: token}
          # Keep the memory above TIDEPOOL_BUDGET, which leaves out the serving process and the file cache.
          resources:
            requests: {cpu: "4", memory: 7Gi}
            limits: {memory: 7Gi, gpu.intel.com/i915: 1}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # This does not use /readyz, because a node waits for the database by itself and a restart would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: media, mountPath: /srv/media}
            - {name: state, mountPath: /var/lib/tidepool}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: media
          persistentVolumeClaim: {claimName: tidepool-media}
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
