# Pods' secondary networks. The nodes' CNI plugin makes them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: network-attachment-definitions.k8s.cni.cncf.io}
spec:
  group: k8s.cni.cncf.io
  scope: Namespaced
  names:
    kind: NetworkAttachmentDefinition
    plural: network-attachment-definitions
    singular: network-attachment-definition
    shortNames: [net-attach-def, nad]
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [config]
            properties:
              config: {type: string, minLength: 1, description: "A CNI configuration, or a list of plugins, as JSON."}
---
# A definition opens a node's networks to a project, so no role but an administrator's can write one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "garboard:network-attachment-viewer"
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:network-attachments"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:network-attachment-viewer"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-proxy"}]
---
# The cases in which no plugin is called, so that the annotation would do nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pod-networks.garboard.io}
spec:
  # It guards nothing, so no pod depends on it.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]
  variables:
  - {name: networks, expression: "object.metadata.?annotations[?'k8s.v1.cni.cncf.io/networks'].orValue('')"}
  validations:
  - expression: oldObject != null || variables.networks == '' || !object.spec.?hostNetwork.orValue(false)
    message: a pod with hostNetwork cannot have the annotation k8s.v1.cni.cncf.io/networks
  - expression: oldObject == null || variables.networks == oldObject.metadata.?annotations[?'k8s.v1.cni.cncf.io/networks'].orValue('')
    message: the annotation k8s.v1.cni.cncf.io/networks is read when a pod starts, so it cannot be changed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pod-networks.garboard.io}
spec: {policyName: pod-networks.garboard.io, validationActions: [Deny]}
