{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: projects}, spec: {}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:projects"}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [list, watch, create]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [admin], verbs: [bind]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1.project.openshift.io], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:projects"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:projects"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:projects"}]
---
# These only let a request through. The add-on server then asks what the user may do in each namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:project-user"}
rules:
- {apiGroups: [project.openshift.io], resources: [projects], verbs: [get, list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:project-user"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:project-user"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "garboard:project-admin"
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- {apiGroups: [project.openshift.io], resources: [projects/namespace], verbs: [delete]}
---
# Who may make a project.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "self-provisioner"}
rules:
- {apiGroups: [project.openshift.io], resources: [projectrequests], verbs: [list, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "self-provisioner"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "self-provisioner"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated:oauth"}]
