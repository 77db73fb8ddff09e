{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: add-on-server}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-add-on-server}}
---
# The operator keeps its endpoints: the control-plane hosts whose server answers.
apiVersion: v1
kind: Service
metadata: {name: add-on-server, namespace: openshift-add-on-server}
spec:
  clusterIP: ${ADD_ON_SERVICE_ADDRESS}
  ports:
  - {name: public, port: 443, protocol: TCP}
  - {name: private, port: 6445, protocol: TCP}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:add-on-server", namespace: openshift-add-on-server}
rules:
- {apiGroups: [""], resources: [endpoints], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:add-on-server", namespace: openshift-add-on-server}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:add-on-server"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:add-on-server"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:add-on-server"}
rules:
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [garboard.io], resources: [hosts], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:add-on-server"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:add-on-server"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:add-on-server"}]
