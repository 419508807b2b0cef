# Prometheus reads every node, and KEDA keeps as many workers as the unfinished jobs need.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tidepool
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tidepool
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
      authorization:
        credentials: {name: tidepool, key: token}
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: component
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tidepool-worker
spec:
  scaleTargetRef:
    name: tidepool-worker
  # One worker always runs, so that a job need not wait for a pod to start.
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # The pod that is removed may be running jobs, so scale down slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 120}
  # Each query, divided by its threshold, is a number of workers, and the larger one holds. Every API node reports the
  # whole queue, hence max(). Running jobs count too, or busy workers would be removed as soon as the queue was empty.
  triggers:
    - name: bytes
      type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: >-
          max(tidepool_queued_bytes{namespace="tidepool", component="api", domain="host"})
          + (sum(tidepool_reserved_bytes{namespace="tidepool", component="worker", domain="host"}) or vector(0))
        # A worker's TIDEPOOL_BUDGET.
        threshold: "6442450944"
        # If the query returns nothing, keep the current number of workers.
        ignoreNullValues: "false"
    - name: jobs
      type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: >-
          max(tidepool_jobs{namespace="tidepool", component="api", state="queued"})
          + (sum(tidepool_jobs{namespace="tidepool", component="worker", state="running"}) or vector(0))
        # A worker's TIDEPOOL_MAX_JOBS.
        threshold: "4"
        ignoreNullValues: "false"
