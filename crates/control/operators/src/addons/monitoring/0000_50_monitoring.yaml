{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: monitoring}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:monitoring"}
rules:
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, podmonitors, prometheusrules], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes, pods, services], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [garboard.io], resources: [hosts], verbs: [list, watch]}
- {apiGroups: [config.openshift.io], resources: [clusteroperators], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces, nodes/metrics], verbs: [get]}
- {nonResourceURLs: [/metrics], verbs: [get]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1beta1.metrics.k8s.io], verbs: [list, watch, create, patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:monitoring"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:monitoring"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:monitoring"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:monitoring", namespace: openshift-monitoring}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: [alertmanager-main], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [alerts], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:monitoring", namespace: openshift-monitoring}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:monitoring"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:monitoring"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "monitoring-edit"
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, podmonitors, prometheusrules], verbs: [create, update, patch, delete, deletecollection]}
---
# Whoever may read a project's pods' metrics may also query that project's series.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "garboard:metrics-viewer"
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, podmonitors, prometheusrules], verbs: [get, list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "cluster-monitoring-view"}
rules:
- {apiGroups: [monitoring.coreos.com], resources: [prometheuses/api, alertmanagers/api], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "monitoring-alertmanager-edit"}
rules:
- {apiGroups: [monitoring.coreos.com], resources: [alertmanagers/api], verbs: [get, update]}
