---
# Each volume is an encrypted EBS volume in the zone where its first pod runs.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: garboard.io/cloud-disk
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
