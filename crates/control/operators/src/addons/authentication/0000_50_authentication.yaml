{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: authentication}, spec: {}}
---
# Tokens, by their hashes.
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-authentication}}
---
# The Secrets and ConfigMaps that the OAuth object names.
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: oauths.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: OAuth, plural: oauths, singular: oauth}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations: [{rule: "self.metadata.name == 'cluster'", message: the only OAuth is named cluster}]
        properties:
          metadata: {type: object, properties: {name: {type: string}}}
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              tokenConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  accessTokenMaxAgeSeconds: {type: integer, minimum: 0, maximum: 2147483647}
              identityProviders:
                type: array
                maxItems: 20
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, type]
                  x-kubernetes-validations:
                  - rule: has(self.htpasswd) == (self.type == 'HTPasswd') && has(self.ldap) == (self.type == 'LDAP') && has(self.openID) == (self.type == 'OpenID')
                    message: a provider has the settings of its type, and no others, under htpasswd, ldap or openID
                  properties:
                    name: {type: string, pattern: '^\w[\w .-]*$'}
                    type: {type: string, enum: [HTPasswd, LDAP, OpenID]}
                    mappingMethod: {type: string, enum: [claim, add], default: claim}
                    htpasswd:
                      type: object
                      required: [fileData]
                      properties:
                        fileData: {type: object, required: [name], properties: {name: {type: string}}}
                    ldap:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [url]
                      properties:
                        url: {type: string, pattern: '^ldaps?://'}
                        bindDN: {type: string}
                        bindPassword: {type: object, required: [name], properties: {name: {type: string}}}
                        insecure: {type: boolean}
                        ca: {type: object, required: [name], properties: {name: {type: string}}}
                        attributes:
                          type: object
                          properties:
                            id: {type: array, items: {type: string}}
                            preferredUsername: {type: array, items: {type: string}}
                            name: {type: array, items: {type: string}}
                            email: {type: array, items: {type: string}}
                            groups: {type: array, items: {type: string}}
                    openID:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [issuer, clientID, clientSecret]
                      properties:
                        issuer: {type: string, pattern: '^https://'}
                        clientID: {type: string}
                        clientSecret: {type: object, required: [name], properties: {name: {type: string}}}
                        ca: {type: object, required: [name], properties: {name: {type: string}}}
                        extraScopes: {type: array, items: {type: string}}
                        extraAuthorizeParameters: {type: object, additionalProperties: {type: string}}
                        claims:
                          type: object
                          properties:
                            preferredUsername: {type: array, items: {type: string}}
                            name: {type: array, items: {type: string}}
                            email: {type: array, items: {type: string}}
                            groups: {type: array, items: {type: string}}
---
{apiVersion: config.openshift.io/v1, kind: OAuth, metadata: {name: cluster}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: users.user.openshift.io}
spec:
  group: user.openshift.io
  scope: Cluster
  names: {kind: User, plural: users, singular: user}
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: User, type: string, jsonPath: .userName}
    - {name: Full Name, type: string, jsonPath: .fullName}
    - {name: Identities, type: string, jsonPath: .identities}
    - {name: Groups, type: string, jsonPath: .groups}
    schema:
      openAPIV3Schema:
        description: Someone who has signed in. Deleting it ends their tokens.
        type: object
        required: [userName]
        properties:
          userName: {type: string, description: As roles name it. Not every such name can be an object's.}
          fullName: {type: string}
          email: {type: string}
          identities: {type: array, items: {type: string}}
          groups: {type: array, items: {type: string}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: groups.user.openshift.io}
spec:
  group: user.openshift.io
  scope: Cluster
  names: {kind: Group, plural: groups, singular: group}
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Users, type: string, jsonPath: .users}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          users: {type: array, nullable: true, items: {type: string}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:authentication"}
rules:
- {apiGroups: [config.openshift.io], resources: [oauths], verbs: [get, list, watch]}
- {apiGroups: [user.openshift.io], resources: [users], verbs: [get, list, create, update]}
- {apiGroups: [user.openshift.io], resources: [groups], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1.oauth.openshift.io], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:authentication"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:authentication"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:authentication"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:authentication", namespace: openshift-authentication}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, list, create, delete]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadmin], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:authentication", namespace: openshift-authentication}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:authentication"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:authentication"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:authentication", namespace: openshift-config}
rules:
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:authentication", namespace: openshift-config}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:authentication"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:authentication"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:authentication", namespace: kube-system}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: [kubeadmin], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:authentication", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:authentication"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:authentication"}]
---
# A token's name is its hash, which only its holder and the administrators know.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:token-holder"}
rules:
- {apiGroups: [oauth.openshift.io], resources: [oauthaccesstokens], verbs: [delete]}
- {apiGroups: [oauth.openshift.io], resources: [useroauthaccesstokens], verbs: [get, list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:token-holder"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:token-holder"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:cluster-admins"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:cluster-admins"}]
---
# `oc` does not ask the API to check fields, which would then drop in silence those that it does not know.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: oauth-fields.garboard.io}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [config.openshift.io], apiVersions: [v1], resources: [oauths], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: has-spec, expression: has(object.spec)}]
  variables:
  - name: unknown
    expression: >-
      (object.spec.filter(k, !(k in ['identityProviders', 'tokenConfig', 'templates']))
      + object.spec.?templates.orValue({}).filter(k, object.spec.templates[k].?name.orValue('') != '').map(k, 'templates.' + k)
      + object.spec.?tokenConfig.orValue({}).filter(k, !(k in ['accessTokenMaxAgeSeconds']))
      + object.spec.?identityProviders.orValue([]).map(p, (p.?ldap.orValue({}).filter(k, !(k in ['url', 'bindDN', 'bindPassword', 'insecure', 'ca', 'attributes']))
        + p.?openID.orValue({}).filter(k, !(k in ['issuer', 'clientID', 'clientSecret', 'ca', 'extraScopes', 'extraAuthorizeParameters', 'claims']))).join(', '))).filter(names, names != '')
  validations:
  - expression: size(variables.unknown) == 0
    messageExpression: "'Garboard does not support the field ' + variables.unknown.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: oauth-fields.garboard.io}
spec: {policyName: oauth-fields.garboard.io, validationActions: [Deny]}
