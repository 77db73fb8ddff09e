# shellcheck shell=bash
# What all scenarios share. A scenario drives the real binary and kubectl, as a user would.
#
#   GARBOARD       the binary [default: target/release/garboard]
#   KEEP_CLUSTER   if set, the work directory and its clusters are left for inspection

set -euo pipefail

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
GARBOARD=$(realpath "${GARBOARD:-$repository/target/release/garboard}")
work=${SCENARIO_WORK:-$(mktemp -d)}
dir=$work/cluster
mkdir -p "$dir"
export KUBECONFIG=$dir/auth/kubeconfig
cleanups=()

finish() {
    local status=$? state cleanup
    if ((status != 0)); then
        echo "--- the scenario failed; the cluster's last state:"
        timeout 20 "$GARBOARD" --dir "$dir" status || true
    fi
    if [[ -n ${KEEP_CLUSTER:-} ]]; then
        echo "kept: $work"
        return
    fi
    for state in "$work"/*/.garboard/local; do
        [[ ! -d $state ]] || "$GARBOARD" destroy cluster --yes --delete-volumes --dir "$state/../.." --log-level error || true
    done
    for cleanup in "${cleanups[@]}"; do "$cleanup" || true; done
    rm -rf "$work"
}
trap finish EXIT

garboard() { "$GARBOARD" --dir "$dir" "$@"; }

# Builds the release if the cache lacks it.
# shellcheck disable=SC2120 # The arguments are optional.
release_folder() { "$GARBOARD" release build "$@" 2>&1 | tee >(cat >&2) | sed -n 's/.*msg=Release sha256:[0-9a-f]* is in //p'; }
# shellcheck disable=SC2119 # The default version.
release=$(release_folder)
kubectl() { "$release/programs/bin/kubectl" --cache-dir "$work/kubectl" "$@"; }

step() { printf '\n=== [%4ds] %s\n' "$SECONDS" "$*"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# equals EXPECTED COMMAND...: the command succeeds, and prints exactly that.
equals() {
    local found
    found=$("${@:2}") && [[ $found == "$1" ]] && return
    echo "expected '$1' from '${*:2}', found '$found'" >&2
    return 1
}

# prints PATTERN COMMAND...: the command succeeds, and its output matches.
prints() { exits_printing 0 "$@"; }

# refuses PATTERN COMMAND...: the command fails with status 1, and its output matches.
refuses() { exits_printing 1 "$@"; }

# exits_printing STATUS PATTERN COMMAND...
exits_printing() {
    local found status=0
    found=$("${@:3}" 2>&1) || status=$?
    ((status == $1)) && grep -Eq -- "$2" <<< "$found" && return
    echo "expected status $1 and /$2/ from '${*:3}', found status $status and: $found" >&2
    return 1
}

# exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) && return
    echo "expected status $1 from '${*:2}', found $status" >&2
    return 1
}

# within SECONDS COMMAND...: repeats the command until it succeeds, with PAUSE seconds between.
within() {
    local deadline=$((SECONDS + $1)) output
    until output=$("${@:2}" 2>&1); do
        ((SECONDS < deadline)) || fail "after $1 s, '${*:2}' still fails: $output"
        sleep "${PAUSE:-1}"
    done
}

# local_config MASTERS WORKERS: writes the install config. Further fields can be appended.
local_config() {
    cat > "$dir/install-config.yaml" << END
apiVersion: v1
metadata: {name: demo}
baseDomain: example.test
controlPlane: {name: master, replicas: $1}
compute: [{name: worker, replicas: $2}]
platform: {local: {egress: false}}
END
}

# condition OPERATOR TYPE [FIELD]
condition() { kubectl get co "$1" -o "jsonpath={.status.conditions[?(@.type=='$2')].${3:-status}}"; }

# three_hosts_heal SECONDS-TO-BE-HEALTHY SECONDS-TO-CLEAR-DEGRADED
three_hosts_heal() {
    within "$1" equals "3 of 3 members are healthy" condition etcd Available message
    within "$1" equals "Healthy on 3 of 3 hosts" condition kube-apiserver Available message
    within "$2" equals False condition etcd Degraded
}

# The ids of the cluster's processes whose command lines match a pattern.
processes() { pgrep -f -- "$1" | xargs -r -I{} grep -lsF -- "$dir/" /proc/{}/cmdline | cut -d/ -f3 || true; }

# pod NAME NODE COMMAND: a pod of the tools image.
pod() {
    kubectl run "$1" --image garboard.local/tools:latest --image-pull-policy Never --labels "app=$1" \
        --overrides "{\"spec\": {\"nodeName\": \"$2\", \"terminationGracePeriodSeconds\": 1}}" -- sh -c "$3"
}

# volume_pod NAME NODE POLICY: a Deployment whose volume, on that node, holds the file /data/NAME.
volume_pod() {
    kubectl apply -f - << END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: ${3,}}
provisioner: garboard.io/local-path
reclaimPolicy: $3
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: $1}
spec: {storageClassName: ${3,}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: $1}
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      nodeSelector: {kubernetes.io/hostname: $2}
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: garboard.local/tools:latest
        imagePullPolicy: Never
        command: [sh, -c, "[ -e /data/$1 ] || { head -c 9 /dev/urandom | base64 > /data/$1; sync; }; exec sleep 3600"]
        volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]
END
}

# etcdctl HOST ARGUMENTS...: on a control-plane host of a local cluster.
etcdctl() {
    garboard ssh "$1" etcdctl --endpoints https://127.0.0.1:2379 --cacert data/pki/etcd-ca.crt \
        --cert data/pki/etcd-client.pem --key data/pki/etcd-client.pem "${@:2}"
}

# etcd_status HOST FILTER: a part of that member's status.
etcd_status() { etcdctl "$1" endpoint status --write-out json | jq ".[0].Status | $2"; }

# agent_of HOST: the process id of a local control-plane host's agent.
agent_of() { pgrep -P "$(processes "^unshare .* local-host .* $1\$")"; }

api_url() { kubectl config view --minify -o 'jsonpath={.clusters[0].cluster.server}'; }

# start_writes [SERVER]: writes ConfigMaps in the background, and records each acknowledged one.
# shellcheck disable=SC2120 # The argument is optional.
start_writes() {
    local field server
    for field in client-certificate client-key; do
        kubectl config view --raw -o "jsonpath={.users[0].user.$field-data}" | base64 -d
    done > "$work/admin.pem"
    server=${1:-$(api_url)}
    : > "$work/writes"
    while sleep 0.2; do
        field=w${EPOCHREALTIME/./-}
        if curl -sf -o /dev/null --max-time 2 --cacert "$dir/auth/ca.crt" --cert "$work/admin.pem" \
            -H 'Content-Type: application/json' -d "{\"metadata\": {\"name\": \"$field\"}}" \
            "$server/api/v1/namespaces/default/configmaps"; then
            echo "$EPOCHREALTIME configmap/$field" >> "$work/writes"
        fi
    done &
    writer=$!
    cleanups+=(stop_writes)
}

stop_writes() { kill "$writer" 2> /dev/null; }

# The longest time without an acknowledged write since the given time, in whole seconds, rounded up.
longest_outage() {
    echo "$EPOCHREALTIME" | cat "$work/writes" - |
        awk -v last="$1" '$1 > last { if ($1 - last > most) most = $1 - last; last = $1 } END { print int(most) + 1 }'
}

# outage_is_at_most SECONDS SINCE
outage_is_at_most() {
    local outage
    outage=$(longest_outage "$2")
    echo "The longest time without a write was under $outage s"
    ((outage <= $1)) || fail "the API was away for $outage s"
}

no_write_is_lost() {
    stop_writes
    (($(wc -l < "$work/writes") > 50)) || fail "too few writes were acknowledged to prove anything"
    equals "" comm -23 <(cut -d' ' -f2 "$work/writes" | sort) <(kubectl get configmaps -o name | sort)
    echo "All $(wc -l < "$work/writes") acknowledged writes are there"
}

# count COMMAND...: how many lines it prints.
count() { "$@" | wc -l; }

# Each control-plane host of a local cluster has kept its change before the next one tried it.
turns_do_not_overlap() {
    local turns
    turns=$(grep -hE 'msg="(Trying|Keeping|Rolling back) ' "$dir"/.garboard/local/hosts/master-*/logs/agent.log |
        sort | sed -E 's/.*msg="(.).*/\1/' | tr -d '\n')
    [[ $turns =~ ^(T[KR])+$ ]] || fail "the hosts' turns were $turns"
}

# runs_kubernetes VERSION: the API and every kubelet.
runs_kubernetes() {
    equals "v$1" sort -u <<< "$(kubectl version -o json | jq -r .serverVersion.gitVersion
        kubectl get nodes -o json | jq -r '.items[].status.nodeInfo.kubeletVersion')"
}

# wants_kubernetes VERSION: in the install config.
wants_kubernetes() {
    sed -i '/^kubernetesVersion:/d' "$dir/install-config.yaml"
    echo "kubernetesVersion: $1" >> "$dir/install-config.yaml"
}
