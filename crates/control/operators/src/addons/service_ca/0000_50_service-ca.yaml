{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: service-ca}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-service-ca}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:service-ca"}
rules:
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [""], resources: [secrets], verbs: [list, watch, create, update, patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch, patch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch, patch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch, patch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch, patch]
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:service-ca"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:service-ca"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:service-ca"}]
---
# The operator is Available once these two have been served like any user's.
apiVersion: v1
kind: Service
metadata:
  name: canary
  namespace: openshift-service-ca
  annotations: {service.beta.openshift.io/serving-cert-secret-name: canary}
spec: {clusterIP: None}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: signing-cabundle
  namespace: openshift-service-ca
  annotations: {service.beta.openshift.io/inject-cabundle: "true"}
