{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: storage}, spec: {}}
---
# Each volume is a directory on the node where its first pod runs.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-path
  annotations: {storageclass.kubernetes.io/is-default-class: "${IS_DEFAULT}"}
provisioner: garboard.io/local-path
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
${DISK_CLASS}---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:storage"}
rules:
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:storage"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:storage"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:storage"}]
