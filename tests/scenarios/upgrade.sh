#!/bin/bash
# Three control-plane hosts and two workers go from 1.33.4 to 1.34.0 and on to 1.34.3, under continuous writes and
# requests. Needs zstd.
#
#   OC   OpenShift's client, which is then tried too
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

# broken_release FILE: the newest release, with an API server that cannot start, and no guest to speak of.
broken_release() {
    local tree=$work/broken
    mkdir -p "$tree/guest"
    cp -al "$release/programs" "$tree/" 2> /dev/null || cp -a "$release/programs" "$tree/"
    rm "$tree"/programs/{bin/kube-apiserver,release.json}
    printf '#!/bin/sh\necho "Error: this build is broken" >&2\nexit 1\n' > "$tree/programs/bin/kube-apiserver"
    chmod +x "$tree/programs/bin/kube-apiserver"
    touch "$tree"/guest/{vmlinux,initrd,root.raw}
    # with_file NAME PATH: sets a file's digest in the list on standard input.
    with_file() {
        jq --arg name "$1" --arg sum "$(sha256sum < "$2" | cut -c-64)" --argjson size "$(stat -c %s "$2")" \
            '.files[$name] = {size: $size, sha256: $sum}'
    }
    with_file bin/kube-apiserver "$tree/programs/bin/kube-apiserver" < "$release/programs/release.json" > "$tree/programs/release.json"
    cp "$release/index.json" "$work/index.json"
    for name in programs/{bin/kube-apiserver,release.json} guest/{vmlinux,initrd,root.raw}; do
        with_file "$name" "$tree/$name" < "$work/index.json" > "$tree/index.json"
        cp "$tree/index.json" "$work/index.json"
    done
    (cd "$tree" && { echo index.json && jq -r '.files | keys[]' index.json; } | tar -c --hard-dereference -T -) | zstd -q --fast -o "$1"
}

start_requests() {
    local router
    router=$(garboard status --output json | jq -r .curl | grep -o '::127[0-9.:]*')
    while sleep 0.5; do
        curl -s -o /dev/null -w "%{http_code} $(date +%T) %{errormsg}\n" --max-time 20 --cacert "$dir/auth/ca.crt" --connect-to "$router" \
            https://shop.apps.demo.example.test/ || true
    done > "$work/requests" &
    requester=$!
    cleanups+=(stop_requests)
}
stop_requests() { kill "$requester" 2> /dev/null; }

no_request_has_failed() {
    equals "" sed '/^200 /d' "$work/requests"
    echo "All $(wc -l < "$work/requests") requests were answered"
}

containers() {
    kubectl get pods -A -o json | jq -r '.items[] | "\(.metadata.uid) \(.status.containerStatuses[].containerID)"' | sort
}
history() { kubectl get clusterversion version -o 'jsonpath={range .status.history[*]}{.state}:{.version} {end}'; }

for version in 1.33.4 1.34.0; do garboard release build --kubernetes "$version"; done
broken_release "$work/broken.release"
local_config 3 2
wants_kubernetes 1.33.4
garboard create cluster --timeout 15m
runs_kubernetes 1.33.4
kubectl apply -f "$(dirname "$0")/shop.yaml"
kubectl rollout status deploy/shop --timeout 5m
volume_pod ledger worker-0 Retain
within 180 prints . kubectl exec deploy/ledger -- cat /data/ledger
ledger=$(kubectl exec deploy/ledger -- cat /data/ledger)

step "No other command upgrades, and the checks come first"
wants_kubernetes 1.34.3
exits_printing 3 'only .garboard upgrade. changes that' garboard create cluster
refuses 'garboard upgrade' kubectl patch clusterversion version --type merge -p '{"spec": {"desiredUpdate": {"version": "2"}}}'
[[ -z ${OC:-} ]] || refuses 'garboard upgrade' "$OC" adm upgrade --allow-explicit-upgrade --to-image "r.test/release@sha256:$(printf %064d 0)"
prints 'Plan: drain and take worker worker-1 from Kubernetes 1.33.4' garboard upgrade --dry-run
kubectl create poddisruptionbudget strict --selector app=ledger --min-available 1
within 30 exits_printing 4 'default/strict needs 1 of its 1 pods' garboard upgrade --dry-run
kubectl delete poddisruptionbudget strict
refuses 'pass --yes' garboard upgrade < /dev/null
start_writes
start_requests

step "A release with a broken API server is rolled back, and the upgrade can be called off"
exits_printing 6 'master-. rolled the change back.*this build is broken' garboard upgrade --yes --release "$work/broken.release"
equals change-rolled-back jq -r '.causes[0].id' "$dir/diagnosis.json"
three_hosts_heal 120 60
runs_kubernetes 1.33.4
wants_kubernetes 1.33.4
within 120 garboard upgrade --dry-run
garboard upgrade --yes --timeout 5m

step "A minor upgrade goes on without the installer, and through a power cut of the host whose turn it is"
wants_kubernetes 1.34.0
since=$EPOCHREALTIME
"$GARBOARD" --dir "$dir" upgrade --yes > "$work/upgrade.log" 2>&1 &
installer=$!
within 600 grep -qE 'upgrades itself|level=fatal' "$work/upgrade.log"
prints 'upgrades itself' cat "$work/upgrade.log"
kill -KILL "$installer"
PAUSE=0.2 within 300 grep -q 'Switching to the programs' "$dir/.garboard/local/hosts/master-1/logs/agent.log"
PAUSE=0.1 within 60 prints . processes 'hosts/master-1/programs/bin/kube-apiserver'
kill -KILL "$(agent_of master-1)"
[[ -z ${OC:-} ]] || within 60 prints 'An upgrade is in progress' "$OC" adm upgrade
PAUSE=5 within 1500 prints '^Completed:[0-9.]*\+kubernetes-1.34.0 ' history
runs_kubernetes 1.34.0
turns_do_not_overlap
equals "" kubectl get nodes --field-selector spec.unschedulable=true -o name
within 180 equals "$ledger" kubectl exec deploy/ledger -- cat /data/ledger
outage_is_at_most 15 "$since"
no_request_has_failed

step "A patch upgrade restarts no pod"
# The drains left both replicas on one node, and a kubelet that starts takes its pods out of their Services for a moment.
kubectl delete "$(kubectl get pods --selector app=shop -o name | head -n 1)"
kubectl rollout status deploy/shop --timeout 5m
equals "worker-0 worker-1" kubectl get pods --selector app=shop --sort-by .spec.nodeName -o 'jsonpath={.items[*].spec.nodeName}'
containers > "$work/containers"
wants_kubernetes 1.34.3
since=$EPOCHREALTIME
garboard upgrade --yes
runs_kubernetes 1.34.3
containers | diff "$work/containers" -
outage_is_at_most 15 "$since"
no_request_has_failed
stop_requests
no_write_is_lost
prints 'change nothing' garboard upgrade
wants_kubernetes 1.33.4
exits_printing 4 'cannot go back to 1.33.4' garboard upgrade --yes
wants_kubernetes 1.34.3
[[ -z ${OC:-} ]] || prints 'Cluster version is .*1.34.3' "$OC" adm upgrade

step "A host that a MachineSet or the installer adds later runs the same version, and so does the cluster after a restart"
sed -i 's/worker, replicas: 2/worker, replicas: 1/' "$dir/install-config.yaml"
garboard create cluster --yes --timeout 10m
worker_set() { kubectl --namespace openshift-machine-api "$1" machineset worker "${@:2}"; }
within 60 equals 1 worker_set get -o 'jsonpath={.spec.replicas}'
worker_set scale --replicas 2
PAUSE=5 within 600 equals 2 worker_set get -o 'jsonpath={.status.readyReplicas}'
runs_kubernetes 1.34.3
worker_set scale --replicas 1
PAUSE=5 within 300 equals 1 count kubectl --namespace openshift-machine-api get machines -o name
garboard stop cluster
sed -i 's/worker, replicas: 1/worker, replicas: 2/' "$dir/install-config.yaml"
GARBOARD_CACHE_DIR=$work/empty garboard create cluster --timeout 15m
runs_kubernetes 1.34.3
