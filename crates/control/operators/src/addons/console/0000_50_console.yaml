{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: console}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:console"}
rules:
- {apiGroups: [garboard.io], resources: [hosts], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [console-public], verbs: [list, watch, create, patch]}
- {apiGroups: [route.openshift.io], resources: [routes], resourceNames: [console], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:console"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:console"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:console"}]
---
# For `oc whoami --show-console`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: console-public, namespace: openshift-config-managed}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [console-public], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: console-public, namespace: openshift-config-managed}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: console-public}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
