# shellcheck shell=bash disable=SC2154
# What docs/security.md promises, on a running local cluster with one master and two workers.

master_files=$dir/.garboard/local/hosts/master-0
audit_log=$master_files/logs/audit/audit.jsonl
tenant() { kubectl -n tenant "$@"; }
as_editor() { tenant --as editor "$@"; }
# try_pod SPEC: the editor asks for a pod with these further fields.
try_pod() { as_editor run try --image garboard.local/tools:latest --dry-run=server --override-type strategic --overrides "{\"spec\": $1}"; }
in_probe() { tenant exec probe -- sh -c "$1"; }
privileged='{"containers": [{"name": "try", "securityContext": {"privileged": true}}]}'

step "A user with edit is held to Pod Security's baseline"
kubectl create namespace tenant
tenant create rolebinding editor --clusterrole edit --user editor
within 20 prints 'would violate PodSecurity "restricted' try_pod '{}'
tenant run probe --image garboard.local/tools:latest --image-pull-policy Never \
    --overrides '{"spec": {"nodeName": "worker-0", "terminationGracePeriodSeconds": 1}}' -- sleep 3600 2> /dev/null
for spec in "$privileged" '{"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}' '{"hostNetwork": true}' '{"hostPID": true}'; do
    refuses 'violates PodSecurity "baseline' try_pod "$spec"
done
refuses 'cannot patch resource "pods/ephemeralcontainers"' as_editor debug probe --image garboard.local/tools:latest --profile sysadmin
refuses 'cannot patch resource "namespaces"' as_editor label namespace tenant pod-security.kubernetes.io/enforce=privileged
for right in 'create persistentvolumes' 'create storageclasses' 'create runtimeclasses' 'create machineconfigs' \
    'create endpointslices' 'create rolebindings' 'get nodes --subresource proxy' 'create pods -n kube-system'; do
    # shellcheck disable=SC2086 # The words are arguments.
    refuses '^no' as_editor auth can-i $right
done
expose_outside() { "$1" expose pod probe --port 80 --external-ip 192.0.2.1 --dry-run=server; }
refuses 'can add to spec.externalIPs' expose_outside as_editor
expose_outside tenant

step "An administrator can relabel a namespace"
kubectl label namespace tenant pod-security.kubernetes.io/enforce=privileged
within 10 try_pod "$privileged"

step "With no credential, the API tells only its health"
anonymous() { garboard ssh master-0 "curl -sk -o /dev/null -w '%{http_code}' https://127.0.0.1:6443$1"; }
equals 200 anonymous /readyz
equals 401 anonymous /version

step "The audit log says who read a Secret, and holds no Secret or token"
as_editor create secret generic audited --from-literal password=correct-horse
as_editor get secret audited
token=$(as_editor create token default)
refuses Forbidden kubectl --kubeconfig /dev/null --certificate-authority "$dir/auth/ca.crt" --token "$token" \
    --server "$(api_url)" get secrets
within 10 prints '"username":"system:serviceaccount:tenant:default".*"code":403' cat "$audit_log"
prints '"verb":"get".*"impersonatedUser":\{"username":"editor".*"name":"audited"' cat "$audit_log"
exits 1 grep -cF -e correct-horse -e "$(printf correct-horse | base64)" -e "$token" -e '"requestObject"' -e '"responseObject"' "$audit_log"
equals 600 stat -c %a "$audit_log"

step "The workers' join tokens are gone"
prints '"verb":"delete".*"name":"bootstrap-token-' cat "$audit_log"
within 20 equals "" kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o name

step "Pods are confined, and leave room for the system"
tenant wait pod probe --for condition=Ready --timeout 120s
prints 'Seccomp:\s+2' in_probe 'cat /proc/self/status'
pod_group=/sys/fs/cgroup/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod$(tenant get pod probe -o 'jsonpath={.metadata.uid}' | tr - _).slice
limits=$(garboard ssh worker-0 "cat $pod_group/pids.max /sys/fs/cgroup/kubepods.slice/memory.max; grep MemTotal /proc/meminfo" | xargs)
read -r most_processes most_bytes _ total_kib _ <<< "$limits"
equals 4096 echo "$most_processes"
((total_kib / 1024 - most_bytes / 1024 / 1024 >= 256)) || fail "pods may take nearly all of the memory: $limits"
prints '^[0-9]+m$' kubectl get node worker-0 -o 'jsonpath={.status.allocatable.cpu}'

step "Keys and settings are private"
equals 700 stat -c %a "$master_files/data/etcd/data"
equals "" garboard ssh worker-0 'find /var/lib/garboard/host.json /var/lib/garboard/config /var/lib/garboard/pki /etc/cni/net.d \
    -type f ! -name resolv.conf \( -perm /077 -o ! -user root \)'

step "No object takes DNS down"
dns_restarts() { kubectl -n openshift-dns get pods -o 'jsonpath={.items[*].status.containerStatuses[*].restartCount}'; }
restarts_before=$(dns_restarts)
# slice NAME ADDRESS-TYPE ADDRESS PORTS
slice() {
    tenant apply -f - << END
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: $1, labels: {kubernetes.io/service-name: headless}}
addressType: $2
endpoints: [{addresses: [$3]}]
ports: $4
END
}
look_up() { in_probe "nslookup -type=a $1.tenant.svc.cluster.local"; }
tenant create service clusterip headless --clusterip None
prints 'cluster DNS will leave out' slice numberless IPv4 192.0.2.7 '[{name: x}]'
prints 'cluster DNS will leave out' slice alias FQDN other.tenant.svc.cluster.local '[]'
prints 'cluster DNS will leave out' as_editor create service externalname wild --external-name a.any.any.svc.cluster.local
as_editor create service externalname plain --external-name headless.tenant.svc.cluster.local
slice sound IPv4 192.0.2.8 '[{name: x, port: 80}]'
within 30 prints 192.0.2.8 look_up plain
refuses NXDOMAIN look_up wild
slice numberless IPv4 192.0.2.7 '[{name: x, port: 80}]'
within 30 prints 192.0.2.7 look_up headless
slice numberless IPv4 192.0.2.7 '[{name: x}]'
tenant delete endpointslice numberless
slice later IPv4 192.0.2.9 '[]'
within 30 prints 192.0.2.9 look_up headless
equals "$restarts_before" dns_restarts

kubectl delete namespace tenant --wait=false
