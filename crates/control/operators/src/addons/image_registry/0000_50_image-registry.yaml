{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: image-registry}, spec: {}}
---
# The registry is on its node's own network, so that the control plane reaches it whatever the pod network is.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-image-registry
  labels: {pod-security.kubernetes.io/enforce: privileged, pod-security.kubernetes.io/warn: privileged}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:operator:image-registry"}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [secrets], resourceNames: [image-registry-pull], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  resourceNames: [image-registry-pull.garboard.io]
  verbs: [get, create, patch]
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:operator:image-registry"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:operator:image-registry"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:image-registry"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:image-registry", namespace: openshift-image-registry}
rules:
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims, pods], verbs: [list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:image-registry", namespace: openshift-image-registry}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:image-registry"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:image-registry"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "system:image-puller"
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- {apiGroups: [image.openshift.io], resources: [imagestreams/layers], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "system:image-builder"
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- {apiGroups: [image.openshift.io], resources: [imagestreams/layers], verbs: [get, update]}
---
# A node runs any image that it holds already. New pods are changed to pull, and this closes the other ways.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: image-registry-projects.garboard.io}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [CREATE, UPDATE]}]
  variables:
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: earlier
    expression: "oldObject == null ? [] : (oldObject.spec.containers + oldObject.spec.?initContainers.orValue([])).map(c, c.image)"
  validations:
  - expression: variables.containers.all(c, !c.image.startsWith('${IMAGE_REGISTRY}/') || c.imagePullPolicy == 'Always')
    message: an image of the cluster's registry needs imagePullPolicy Always, so that the registry is asked who may use it
    reason: Forbidden
  - expression: variables.containers.all(c, !c.image.matches('^(sha256:|[0-9a-f]{64}$)') || c.image in variables.earlier)
    message: name an image by its repository, and not by its id on a node
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: image-registry-projects.garboard.io}
spec: {policyName: image-registry-projects.garboard.io, validationActions: [Deny]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: image-registry-storage, namespace: openshift-image-registry}
spec:
  storageClassName: local-path
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: image-registry, namespace: openshift-image-registry}
data:
  # Only the add-on servers have the client's certificate, and they decide who may do what.
  config.yaml: |
    version: 0.1
    log: {level: warn, accesslog: {disabled: true}}
    storage:
      filesystem: {rootdirectory: /images}
      delete: {enabled: true}
    http:
      addr: :${REGISTRY_PORT}
      relativeurls: true
      tls: {certificate: /tls/tls.crt, key: /tls/tls.key, clientcas: [/tls/tls.crt]}
  prune.sh: |
${PRUNE_SCRIPT}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: image-registry, namespace: openshift-image-registry}
spec:
  selector:
    matchLabels: {app: image-registry}
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {app: image-registry}
      # Its volume cannot follow it, and the pods that do leave need their images.
      annotations: {garboard.io/stays-on-drain: ""}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: true
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 5
      nodeSelector: {node-role.kubernetes.io/worker: ""}
      tolerations: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]
      containers:
      - name: registry
        image: ${REGISTRY_IMAGE}
        imagePullPolicy: IfNotPresent
        args: [serve, /config/config.yaml]
        env: [{name: REGISTRY_HTTP_SECRET, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}}]
        ports: [{name: https, containerPort: ${REGISTRY_PORT}, protocol: TCP}]
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        securityContext:
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: images, mountPath: /images}
        - {name: config, mountPath: /config}
        - {name: tls, mountPath: /tls}
      volumes:
      - {name: images, persistentVolumeClaim: {claimName: image-registry-storage}}
      - {name: config, configMap: {name: image-registry}}
      - {name: tls, secret: {secretName: image-registry-tls}}
---
# It runs when you make a Job from it, or take `suspend` out of this file.
apiVersion: batch/v1
kind: CronJob
metadata: {name: image-pruner, namespace: openshift-image-registry}
spec:
  schedule: 0 3 * * 0
  suspend: true
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels: {app: image-pruner}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          restartPolicy: Never
          containers:
          - name: prune
            image: ${REGISTRY_IMAGE}
            imagePullPolicy: IfNotPresent
            command: [sh, -ec, "sh /config/prune.sh; [ ! -d /images/docker/registry/v2/blobs ] || /registry garbage-collect /config/config.yaml"]
            env: [{name: KEEP_YOUNGER_MINUTES, value: "60"}]
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
            - {name: images, mountPath: /images}
            - {name: config, mountPath: /config}
            - {name: keep, mountPath: /keep}
          volumes:
          - {name: images, persistentVolumeClaim: {claimName: image-registry-storage}}
          - {name: config, configMap: {name: image-registry}}
          # The operator makes it when it sees this pod, which cannot start before.
          - {name: keep, configMap: {name: image-pruner-keep}}
