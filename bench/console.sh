#!/bin/bash
# Times the console in a real browser: a list of 5,000 pods on a live cluster, and the opening of a must-gather.
#
#   console.sh MUST_GATHER
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/../tests/scenarios/lib.sh"
must_gather=${1:?name a must-gather}

local_config 1 1
garboard create cluster --log-level error

# They have the router's spec, so that they are of a real size, and a scheduler that never comes.
kubectl create namespace crowd
kubectl label namespace crowd pod-security.kubernetes.io/{enforce,warn,audit}=privileged
within 30 kubectl -n crowd get serviceaccount default
spec=$(kubectl -n openshift-ingress get daemonset,deployment -o json | jq '.items[0].spec.template.spec |
    del(.serviceAccount, .serviceAccountName, .priorityClassName) + {schedulerName: "none"}')
for batch in {1..4}; do
    jq -n --argjson spec "$spec" "range(1250) | {apiVersion: \"v1\", kind: \"Pod\", metadata: {name: \"pod-$batch-\(.)\"}, spec: \$spec}" |
        kubectl -n crowd create -f - > /dev/null &
done
for _ in {1..4}; do wait -n; done
equals 5000 count kubectl -n crowd get pods -o name
sleep 20

CONSOLE=$(garboard status --output json | jq -r .console) PASSWORD=$(< "$dir/auth/kubeadmin-password") GARBOARD=$GARBOARD \
    node "$repository/bench/console.mjs" "$must_gather"
