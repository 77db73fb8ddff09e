# A user's own pod network, as Flannel's host-gw makes one: a bridge on each node, and a route to each other node's subnet.
apiVersion: v1
kind: ServiceAccount
metadata: {name: own-network, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: own-network}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: own-network}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: own-network}
subjects: [{kind: ServiceAccount, name: own-network, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: own-network, namespace: kube-system}
data:
  conflist: |
    {"cniVersion": "1.0.0", "name": "own", "plugins": [
      {"type": "bridge", "bridge": "own0", "isDefaultGateway": true, "hairpinMode": true, "ipMasq": true,
       "ipam": {"type": "host-local", "subnet": "SUBNET"}},
      {"type": "portmap", "capabilities": {"portMappings": true}}
    ]}
  run: |
    # A line for each node: its subnet and its address.
    nodes() {
      wget -q -T 10 -O - --header "Authorization: Bearer $(cat /var/run/secrets/kubernetes.io/serviceaccount/token)" \
        "https://$KUBERNETES_SERVICE_HOST/api/v1/nodes?pretty=true" |
        awk -F '"' '$2 == "podCIDR" { subnet = $4 } $2 == "address" && subnet { print subnet, $4; subnet = "" }'
    }
    while true; do
      nodes | while read -r subnet address; do
        if [ "$address" != "$NODE_ADDRESS" ]; then
          ip route replace "$subnet" via "$address"
        elif [ ! -e /net.d/10-own.conflist ]; then
          sed "s,SUBNET,$subnet," /own/conflist > /net.d/draft && mv /net.d/draft /net.d/10-own.conflist
        fi
      done
      sleep 10
    done
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: own-network, namespace: kube-system}
spec:
  selector: {matchLabels: {app: own-network}}
  template:
    metadata: {labels: {app: own-network}}
    spec:
      serviceAccountName: own-network
      hostNetwork: true
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 1
      tolerations: [{operator: Exists}]
      containers:
      - name: main
        image: garboard.local/tools:latest
        imagePullPolicy: Never
        command: [sh, /own/run]
        env: [{name: NODE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
        securityContext: {capabilities: {add: [NET_ADMIN]}}
        volumeMounts: [{name: own, mountPath: /own}, {name: net-d, mountPath: /net.d}]
      volumes:
      - {name: own, configMap: {name: own-network}}
      - {name: net-d, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}
