# `oc debug node/NAME` finds its image here, and gives its pod the PriorityClass below.
{apiVersion: v1, kind: Namespace, metadata: {name: openshift}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: imagestreams.image.openshift.io}
spec:
  group: image.openshift.io
  scope: Namespaced
  names: {kind: ImageStream, plural: imagestreams, singular: imagestream}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name == 'tools'
          message: ImageStreams are not supported. Push the image to the registry, and name it in the pod
        properties:
          metadata: {type: object, properties: {name: {type: string}}}
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata: {name: tools, namespace: openshift}
spec:
  tags:
  - name: latest
    from: {kind: DockerImage, name: "${TOOLS_IMAGE}"}
    referencePolicy: {type: Source}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: openshift-user-critical}, value: 1000000000}
---
# Red Hat's image knows nothing of these hosts. `--image` can still name another.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: must-gather.garboard.io}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app: must-gather}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
  - expression: "!object.spec.containers.exists(c, c.image.startsWith('registry.redhat.io/openshift4/ose-must-gather'))"
    message: this is a Garboard cluster, so run `garboard gather`, which needs no pod and also collects from the hosts
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: must-gather.garboard.io}
spec: {policyName: must-gather.garboard.io, validationActions: [Deny]}
