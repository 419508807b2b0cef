# `kubectl apply -k` this folder. docs/guides/deployment.md lists what the cluster must have first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tidepool
resources:
  - api.yaml
  - worker.yaml
  - media.yaml
  - scaling.yaml
images:
  - name: tidepool
    newName: registry.example.com/tidepool
    newTag: 0.1.0
