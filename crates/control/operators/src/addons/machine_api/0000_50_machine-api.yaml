{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: machine-api}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.machine.openshift.io}
spec:
  group: machine.openshift.io
  scope: Namespaced
  names: {kind: Machine, plural: machines, singular: machine}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: '.status.phase'}
    - {name: Type, type: string, jsonPath: '.metadata.labels.node\.kubernetes\.io/instance-type'}
    - {name: Zone, type: string, jsonPath: '.metadata.labels.topology\.kubernetes\.io/zone'}
    - {name: Message, type: string, jsonPath: '.status.errorMessage'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A worker that the provider has made, or is to make.
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              providerID: {type: string}
              metadata:
                type: object
                properties:
                  labels: {type: object, additionalProperties: {type: string}}
              providerSpec:
                type: object
                properties:
                  value: {type: object, x-kubernetes-preserve-unknown-fields: true}
              taints:
                type: array
                items:
                  type: object
                  required: [key, effect]
                  properties:
                    key: {type: string}
                    value: {type: string}
                    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machinesets.machine.openshift.io}
spec:
  group: machine.openshift.io
  scope: Namespaced
  names: {kind: MachineSet, plural: machinesets, singular: machineset}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
    additionalPrinterColumns:
    - {name: Desired, type: integer, jsonPath: '.spec.replicas'}
    - {name: Current, type: integer, jsonPath: '.status.replicas'}
    - {name: Ready, type: integer, jsonPath: '.status.readyReplicas'}
    - {name: Message, type: string, jsonPath: '.status.errorMessage'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Keeps a number of Machines.
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              replicas: {type: integer, minimum: 0, maximum: 5000, default: 1}
              deletePolicy: {type: string, enum: [Random, Newest, Oldest]}
              selector:
                type: object
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
              template:
                type: object
                properties:
                  metadata:
                    type: object
                    properties:
                      labels: {type: object, additionalProperties: {type: string}}
                  spec:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          labels: {type: object, additionalProperties: {type: string}}
                      providerSpec:
                        type: object
                        properties:
                          value: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      taints:
                        type: array
                        items:
                          type: object
                          required: [key, effect]
                          properties:
                            key: {type: string}
                            value: {type: string}
                            effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machinehealthchecks.machine.openshift.io}
spec:
  group: machine.openshift.io
  scope: Namespaced
  names: {kind: MachineHealthCheck, plural: machinehealthchecks, singular: machinehealthcheck, shortNames: [mhc]}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: MaxUnhealthy, type: string, jsonPath: '.spec.maxUnhealthy'}
    - {name: Expected, type: integer, jsonPath: '.status.expectedMachines'}
    - {name: Healthy, type: integer, jsonPath: '.status.currentHealthy'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Replaces the dead among the Machines that it selects.
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [selector]
            properties:
              selector:
                type: object
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
              maxUnhealthy:
                x-kubernetes-int-or-string: true
                pattern: '^((100|[0-9]{1,2})%|[0-9]{1,4})$'
                default: 1
              nodeStartupTimeout: {type: string, pattern: '^0$|^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$', minLength: 1, default: 10m}
              unhealthyConditions:
                type: array
                items:
                  type: object
                  required: [type, status, timeout]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    timeout: {type: string, pattern: '^0$|^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$', minLength: 1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machineautoscalers.autoscaling.openshift.io}
spec:
  group: autoscaling.openshift.io
  scope: Namespaced
  names: {kind: MachineAutoscaler, plural: machineautoscalers, singular: machineautoscaler}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Ref name, type: string, jsonPath: '.spec.scaleTargetRef.name'}
    - {name: Min, type: integer, jsonPath: '.spec.minReplicas'}
    - {name: Max, type: integer, jsonPath: '.spec.maxReplicas'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Grows a MachineSet for pods that fit nowhere, and shrinks it when they have gone.
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [minReplicas, maxReplicas, scaleTargetRef]
            x-kubernetes-validations:
            - {rule: self.minReplicas <= self.maxReplicas, message: minReplicas is more than maxReplicas}
            properties:
              minReplicas: {type: integer, minimum: 0}
              maxReplicas: {type: integer, minimum: 1, maximum: 5000}
              unneededTime: {type: string, pattern: '^0$|^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$', minLength: 1, default: 10m}
              scaleTargetRef:
                type: object
                required: [kind, name]
                properties:
                  apiVersion: {type: string}
                  kind: {type: string, enum: [MachineSet]}
                  name: {type: string}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:machine-api"}
rules:
- apiGroups: [machine.openshift.io]
  resources: [machines, machines/status, machinesets, machinesets/status]
  verbs: [list, watch, create, patch, delete]
- {apiGroups: [machine.openshift.io], resources: [machinehealthchecks, machinehealthchecks/status], verbs: [list, watch, patch]}
- {apiGroups: [autoscaling.openshift.io], resources: [machineautoscalers], verbs: [list, watch]}
- {apiGroups: [garboard.io], resources: [hosts], verbs: [list, create, patch, delete]}
- {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [list, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:machine-api"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:machine-api"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:machine-api"}]
