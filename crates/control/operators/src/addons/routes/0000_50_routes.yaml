{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: routes}, spec: {}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.route.openshift.io}
spec:
  group: route.openshift.io
  scope: Namespaced
  names: {kind: Route, plural: routes, singular: route, categories: [all]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Host, type: string, jsonPath: '.status.ingress[0].host'}
    - {name: Path, type: string, jsonPath: .spec.path}
    - {name: Service, type: string, jsonPath: .spec.to.name}
    - {name: Termination, type: string, jsonPath: .spec.tls.termination}
    - {name: Admitted, type: string, jsonPath: '.status.ingress[0].conditions[0].status'}
    - {name: Reason, type: string, jsonPath: '.status.ingress[0].conditions[0].reason'}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [to]
            x-kubernetes-validations:
            - rule: "!has(self.path) || self.path == '' || !has(self.tls) || self.tls.termination != 'passthrough'"
              message: a passthrough Route cannot have a path, for the router does not see its requests
            properties:
              host: {type: string, maxLength: 253, pattern: '^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$'}
              subdomain: {type: string, maxLength: 253, pattern: '^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$'}
              path: {type: string, maxLength: 2048, pattern: '^(/.*)?$'}
              wildcardPolicy: {type: string, enum: [None, ""], default: None}
              to:
                type: object
                required: [name]
                properties:
                  kind: {type: string, enum: [Service, ""], default: Service}
                  name: {type: string, minLength: 1}
                  weight: {type: integer, minimum: 0, maximum: 256, default: 100}
              alternateBackends:
                type: array
                maxItems: 3
                items:
                  type: object
                  required: [name]
                  properties:
                    kind: {type: string, enum: [Service, ""], default: Service}
                    name: {type: string, minLength: 1}
                    weight: {type: integer, minimum: 0, maximum: 256, default: 100}
              port:
                type: object
                required: [targetPort]
                properties:
                  targetPort: {x-kubernetes-int-or-string: true}
              tls:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required: [termination]
                x-kubernetes-validations:
                - rule: >-
                    self.termination != 'passthrough' || self.?insecureEdgeTerminationPolicy.orValue('') != 'Allow'
                    && self.?certificate.orValue('') == '' && self.?key.orValue('') == '' && self.?caCertificate.orValue('') == ''
                  message: a passthrough Route has no certificate of its own, and cannot allow plain requests
                - rule: self.termination == 'reencrypt' || self.?destinationCACertificate.orValue('') == ''
                  message: only a reencrypt Route has a destinationCACertificate
                properties:
                  termination: {type: string, enum: [edge, passthrough, reencrypt]}
                  insecureEdgeTerminationPolicy: {type: string, enum: [None, Allow, Redirect, ""]}
                  certificate: {type: string, maxLength: 65536}
                  key: {type: string, maxLength: 65536}
                  caCertificate: {type: string, maxLength: 65536}
                  destinationCACertificate: {type: string, maxLength: 65536}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:routes"}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  resourceNames: [route-hosts.garboard.io]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:routes"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:routes"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:routes"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "garboard:route-editor"
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [create, update, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "garboard:route-viewer"
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [get, list, watch]}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: canary, namespace: openshift-network-diagnostics}
spec:
  host: route-canary.apps.${DOMAIN}
  to: {name: network-check}
  tls: {termination: edge}
---
# `oc` does not ask the API to check fields, which would then drop in silence those that it does not know.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: route-fields.garboard.io}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [route.openshift.io], apiVersions: [v1], resources: [routes], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: has-spec, expression: has(object.spec)}]
  variables:
  - name: unknown
    expression: >-
      (object.spec.filter(k, !(k in ['host', 'subdomain', 'path', 'wildcardPolicy', 'to', 'alternateBackends', 'port', 'tls']))
      + object.spec.?tls.orValue({}).filter(k, !(k in ['termination', 'insecureEdgeTerminationPolicy', 'certificate', 'key', 'caCertificate', 'destinationCACertificate']))).filter(names, names != '')
  validations:
  - expression: size(variables.unknown) == 0
    messageExpression: "'Garboard does not support the field ' + variables.unknown.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: route-fields.garboard.io}
spec: {policyName: route-fields.garboard.io, validationActions: [Deny]}
