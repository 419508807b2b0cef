# The media root, which every node mounts. Name a storage class that can do that, such as one on NFS or CephFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tidepool-media
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 500Gi
