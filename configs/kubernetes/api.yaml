# The nodes that answer requests. They probe inputs, and run no job.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidepool-api
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidepool
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidepool
        app.kubernetes.io/component: api
    spec:
      automountServiceAccountToken: false
      # Service links would set variables that start with TIDEPOOL_, which could be taken for settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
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
          args: [serve, --role, api]
          env:
            - {name: TIDEPOOL_BUDGET, value: 512MiB}
            - {name: TIDEPOOL_DRAIN_TIMEOUT, value: 10s}
            - name: TIDEPOOL_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: TIDEPOOL_STORE
              valueFrom:
                secretKeyRef: {name: tidepool, key: store}
            - name: TIDEPOOL_TOKEN
              valueFrom:
                secretKeyRef: {name: tidepool, key: token}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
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
          lifecycle:
            # Requests keep coming until every proxy has learnt that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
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
---
apiVersion: v1
kind: Service
metadata:
  name: tidepool
spec:
  selector:
    app.kubernetes.io/name: tidepool
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidepool-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tidepool
      app.kubernetes.io/component: api
