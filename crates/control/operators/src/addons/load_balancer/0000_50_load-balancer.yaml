{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: load-balancer}, spec: {}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:load-balancer"}
rules:
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [""], resources: [services/status], verbs: [patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:load-balancer"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:load-balancer"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:load-balancer"}]
---
# On `local`, the gateway notes each Service's loopback ports.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:local-gateway"}
rules:
- {apiGroups: [""], resources: [services], verbs: [list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:local-gateway"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:local-gateway"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:local-gateway"}]
