#!/bin/bash
# networkType: None, with a network that the user's manifests build from the upstream plugins.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

address_of() { kubectl get pod "$1" -o 'jsonpath={.status.podIP}'; }
# fetch POD HOST
fetch() { kubectl exec "$1" -- wget -q -T 5 -O - "http://$2:8080/"; }
# web NAME NODE
web() {
    pod "$1" "$2" "echo $1 > /tmp/index.html; exec httpd -f -p 8080 -h /tmp" 2> /dev/null
    kubectl expose pod "$1" --port 8080
}

step "The install ends, on the user's network"
local_config 1 2
echo 'networking: {networkType: None}' >> "$dir/install-config.yaml"
mkdir "$dir/manifests"
cp "$repository/tests/scenarios/own-network/network.yaml" "$dir/manifests/"
garboard create cluster --timeout 15m
kubectl wait co --all --for condition=Available --timeout 60s
prints '^Unmanaged.* on 2 of 2 nodes' condition network Available message
equals 10-own.conflist garboard ssh worker-0 'ls /etc/cni/net.d'
refuses 'have a resource type' kubectl get network-attachment-definitions

step "Pods reach each other, by address and by Service, on one node and across two"
web one worker-0
web two worker-0
web far worker-1
kubectl wait pod one two far --for condition=Ready --timeout 3m
subnet=$(kubectl get node worker-1 -o 'jsonpath={.spec.podCIDR}')
prints "^${subnet%.*}\\." address_of far
for name in one two far; do
    within 30 equals "$name" fetch one "$(address_of "$name")"
    within 60 equals "$name" fetch one "$name.default.svc.cluster.local"
done

step "The router reaches them"
kubectl create ingress far --rule 'far.apps.demo.example.test/*=far:8080'
within 60 equals far curl -sS --max-time 5 -H 'Host: far.apps.demo.example.test' \
    "http://127.0.0.1:$(jq .http "$dir/.garboard/local/ports.json")/"

step "The network comes back after a reboot"
before=$(address_of far)
garboard stop cluster --host worker-1
garboard start cluster
has_moved() { [[ $(address_of far) =~ [0-9] && $(address_of far) != "$before" ]]; }
within 240 has_moved
within 120 equals far fetch one far.default.svc.cluster.local

step "When one of its plugins fails, the diagnosis names it"
garboard ssh worker-1 "sed -i 's/{\"type\": \"portmap\"/{\"type\": \"tuning\", \"sysctl\": {\"net.ipv4.no_such\": \"1\"}}, &/' /etc/cni/net.d/10-own.conflist"
kubectl -n openshift-network-diagnostics delete pods --field-selector spec.nodeName=worker-1 --wait=false
within 180 prints 'plugin type="tuning" failed' kubectl get co network -o 'jsonpath={.status.conditions[*].message}'
causes() {
    rm -f "$dir"/log-bundle-*
    garboard gather --skip-analysis && "$GARBOARD" analyze "$dir"/log-bundle-*.tar.gz --output json | jq -r '.causes[0].summary'
}
PAUSE=10 within 180 prints 'plugin tuning\b' causes

step "Once that is mended, all is well again"
garboard ssh worker-1 'rm /etc/cni/net.d/10-own.conflist'
within 240 garboard status
