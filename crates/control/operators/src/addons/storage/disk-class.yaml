---
# Each volume is a disk of the cloud's, in the zone where its first pod runs.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: CLASS_NAME
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: garboard.io/cloud-disk
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
