apiVersion: v1
kind: Namespace
metadata:
  name: openshift-ingress
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: router, namespace: openshift-ingress}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:operator:ingress", namespace: openshift-ingress}
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [router-certs-default]
  verbs: [list, watch, create, patch]
- {apiGroups: [""], resources: [configmaps], resourceNames: [host-claims], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:operator:ingress", namespace: openshift-ingress}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:operator:ingress"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "garboard:operator:ingress"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:router"}
rules: ${ROUTER_RIGHTS}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:router"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:router"}
subjects: [{kind: ServiceAccount, name: router, namespace: openshift-ingress}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: openshift-default
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec:
  controller: traefik.io/ingress-controller
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: canary, namespace: openshift-network-diagnostics}
spec:
  ingressClassName: openshift-default
  rules:
  - host: canary.apps.${DOMAIN}
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: network-check, port: {name: http}}
---
# A drain waits until the router from the node before runs again.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: router-default, namespace: openshift-ingress}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: router-default}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router-default, namespace: openshift-ingress}
spec:
  replicas: ${ROUTER_REPLICAS}
  selector:
    matchLabels: {app: router-default}
  strategy:
    # Two routers cannot share a node's ports.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app: router-default}
    spec:
      serviceAccountName: router
      hostNetwork: true
      priorityClassName: system-cluster-critical
      nodeSelector: {node-role.kubernetes.io/worker: ""}
      # It needs no pod network, so it can start while its node still waits for one.
      tolerations: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]
      containers:
      - name: router
        image: ${TRAEFIK_IMAGE}
        imagePullPolicy: IfNotPresent
        # Not flags, which every user of the host can read. Traefik takes its settings from only one of the two.
        env:
        - {name: TRAEFIK_ENTRYPOINTS_WEB_ADDRESS, value: ":80"}
        - {name: TRAEFIK_ENTRYPOINTS_WEBSECURE_ADDRESS, value: ":443"}
        - {name: TRAEFIK_ENTRYPOINTS_WEBSECURE_HTTP_TLS, value: "true"}
        - {name: TRAEFIK_PROVIDERS_FILE_DIRECTORY, value: /etc/traefik/certificates}
        - {name: TRAEFIK_PROVIDERS_PROVIDERSTHROTTLEDURATION, value: 200ms}
        - {name: TRAEFIK_GLOBAL_CHECKNEWVERSION, value: "false"}
        - {name: TRAEFIK_GLOBAL_SENDANONYMOUSUSAGE, value: "false"}
        - {name: TRAEFIK_LOG_NOCOLOR, value: "true"}
${ROUTE_SOURCE}
        ports:
        - {name: http, containerPort: 80, protocol: TCP}
        - {name: https, containerPort: 443, protocol: TCP}
        # It listens well before it has its routes, and a drain must not count on it until then.
        readinessProbe: {tcpSocket: {port: https}, initialDelaySeconds: 20, periodSeconds: 10, timeoutSeconds: 10, successThreshold: 2}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        # The image names a user who is not root, and lets its program use the one capability.
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
        volumeMounts: [{name: certificates, mountPath: /etc/traefik/certificates, readOnly: true}]
      volumes:
      - name: certificates
        secret:
          secretName: router-certs-default
          items: [{key: traefik.yaml, path: traefik.yaml}]
