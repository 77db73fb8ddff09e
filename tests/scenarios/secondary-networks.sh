#!/bin/bash
# Pods get further interfaces from NetworkAttachmentDefinitions, and nothing else by them.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

records=/var/lib/garboard/secondary-networks
ann() { kubectl --as ann -n shop "$@"; }
on_node() { garboard ssh worker-0 "$@"; }
inside() { kubectl -n shop exec "$1" -- "${@:2}"; }
# fetch POD ADDRESS
fetch() { inside "$1" wget -q -T 4 -O - "http://$2:8080/"; }
status_of() { ann get pod "$1" -o json | jq -r ".metadata.annotations[\"k8s.v1.cni.cncf.io/network-status\"] | fromjson | $2"; }
events_of() { ann get events --field-selector "involvedObject.name=$1" -o 'jsonpath={.items[*].message}'; }
leases() { on_node "find $records/leases -name '192.*' -printf '%f\n' | sort | xargs"; }
addresses_in_use() { for name in one two; do status_of $name '.[1].ips[0]'; done | sort | xargs; }

# definition NAMESPACE NAME CONFIG
definition() {
    jq -n --arg namespace "$1" --arg name "$2" --argjson config "$3" '{apiVersion: "k8s.cni.cncf.io/v1",
        kind: "NetworkAttachmentDefinition", metadata: {$namespace, $name}, spec: {config: ({cniVersion: "0.3.1"} + $config | tojson)}}'
}

# web NAME NETWORKS [OPTIONS...]: a pod of Ann's, which serves its name.
web() {
    ann run "$1" --image garboard.local/tools:latest --image-pull-policy Never --annotations "k8s.v1.cni.cncf.io/networks=$2" \
        --overrides '{"spec": {"terminationGracePeriodSeconds": 1}}' "${@:3}" \
        -- sh -c "echo $1 > /tmp/index.html; exec httpd -f -p 8080 -h /tmp"
}

step "A cluster is installed, with a definition among its manifests"
local_config 1 1
echo 'capabilities: {baselineCapabilitySet: None}' >> "$dir/install-config.yaml"
mkdir "$dir/manifests"
definition default shared '{"type": "bridge", "bridge": "shared0", "isGateway": true,
    "ipam": {"type": "host-local", "subnet": "192.168.5.0/24"}}' > "$dir/manifests/shared.json"
garboard create cluster --timeout 15m
on_node "test ! -e $records"

step "Only an administrator makes definitions"
for namespace in shop bank; do kubectl create namespace $namespace; done
kubectl -n shop create rolebinding ann --clusterrole admin --user ann
lan='{"plugins": [{"type": "macvlan", "master": "MASTER", "capabilities": {"ips": true}, "ipam": {"type": "static"}},
    {"type": "tuning", "capabilities": {"mac": true}}]}'
node_address=$(kubectl get node worker-0 -o 'jsonpath={.status.addresses[0].address}')
machines=${node_address%.*}
uplink=$(on_node "ip -o address show to $node_address" | awk '{ print $2 }')
{
    definition shop lan "${lan/MASTER/$uplink}"
    definition bank vault "${lan/MASTER/$uplink}"
    definition shop unplugged '{"type": "macvlan", "master": "eth9", "ipam": {"type": "host-local", "subnet": "192.168.6.0/24"}}'
    definition shop greedy '{"type": "bridge", "ipam": {"type": "host-local", "subnet": "192.168.7.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}'
    definition shop program '{"type": "../bin/runc"}'
} | kubectl create -f -
within 30 prints '^lan ' ann get net-attach-def
refuses Forbidden ann create -f <(definition shop mine "$lan")
refuses Forbidden ann patch net-attach-def lan --type merge -p '{"spec": {"config": "{}"}}'
refuses Forbidden ann -n bank get net-attach-def

step "Pods talk over a bridge and a macvlan, and their status says where they are"
within 30 web one "[{\"name\": \"shared\", \"namespace\": \"default\"},
    {\"name\": \"lan\", \"interface\": \"lan\", \"ips\": [\"$machines.201/24\"], \"mac\": \"02:00:00:00:02:01\"}]"
web two default/shared@side
ann wait pod one two --for condition=Ready --timeout 4m
equals "garboard eth0 true default/shared net1 false shop/lan lan false" status_of one 'map("\(.name) \(.interface) \(.default)") | join(" ")'
pod_address=$(ann get pod two -o 'jsonpath={.status.podIP}')
equals "$pod_address" status_of two '.[0].ips[0]'
equals "$machines.201 02:00:00:00:02:01" status_of one '.[2] | "\(.ips[0]) \(.mac)"'
equals 02:00:00:00:02:01 inside one cat /sys/class/net/lan/address
within 20 equals two fetch one "$(status_of two '.[1].ips[0]')"
garboard ssh master-0 "curl -sS --max-time 10 --noproxy '*' http://$machines.201:8080/" > "$work/answer"
equals one cat "$work/answer"
equals two fetch one "$pod_address"
prints 'Address: 172.30.0.1$' inside one nslookup kubernetes.default.svc.cluster.local

step "A secondary interface is no way into the pod network or its tunnels, and sends only as itself"
# The node, and a neighbour on the machine network, count the datagrams that reach them.
witness() {
    garboard ssh "$1" "PATH=\$PATH:/opt/garboard/bin nft -f -" << END
table ip witness {
    $(printf 'counter %s {}\n' "${@:3}")
    chain arriving { type filter hook prerouting priority -400; udp length > 40 return; $2 }
}
END
}
witness worker-0 "iifname shared0 udp dport 7777 ip daddr 192.168.5.1 counter name gateway
    iifname shared0 udp dport 7777 ip daddr $pod_address counter name pod
" gateway pod
witness master-0 "udp dport 7777 ip saddr $machines.201 counter name neighbour
    udp dport 4789 ip saddr $machines.201 counter name tunnel
    udp dport 7777 ip saddr $machines.202 counter name forged
" neighbour tunnel forged
master_address=$(kubectl get endpointslice kubernetes -o 'jsonpath={.endpoints[0].addresses[0]}')
# The node gives the pod the route and the address that it could otherwise use only through a raw socket.
in_pod() {
    local namespace
    namespace=$(on_node "for it in \$(ip netns | cut -d' ' -f1); do ip -n \$it link show lan > /dev/null 2>&1 && echo \$it; done; true")
    on_node "ip netns exec $namespace bash" <<< "$1"
}
in_pod "ip route add $pod_address via 192.168.5.1; ip address add $machines.202/32 dev lan"
arrivals() {
    in_pod "for to in 192.168.5.1/7777 $pod_address/7777 $master_address/7777 $master_address/4789; do echo > /dev/udp/\$to; done
        ip route add $master_address dev lan src $machines.202; echo > /dev/udp/$master_address/7777; ip route del $master_address" 2> /dev/null
    for host in worker-0 master-0; do
        garboard ssh $host "PATH=\$PATH:/opt/garboard/bin nft -j reset counters table ip witness"
    done | jq -rs '[.[].nftables[].counter | select(.packets > 0) | .name] | join(" ")'
}
within 30 equals "gateway neighbour" arrivals
exits_printing 2 'Operation not permitted' inside one ip link set lan down
in_pod '/opt/garboard/bin/nft flush ruleset'
within 30 equals "gateway pod neighbour tunnel forged" arrivals

step "What cannot be honoured is refused by name"
refuses 'hostNetwork cannot have' kubectl -n kube-system run host --image none --annotations k8s.v1.cni.cncf.io/networks=lan \
    --overrides '{"spec": {"hostNetwork": true}}'
refuses 'cannot be changed' ann annotate pod two --overwrite k8s.v1.cni.cncf.io/networks=lan
# is_refused NAME NETWORKS PATTERN
is_refused() {
    web "$1" "$2" 2> /dev/null
    within 120 prints "$3" events_of "$1"
    equals Pending ann get pod "$1" -o 'jsonpath={.status.phase}'
    ann delete pod "$1" --timeout 2m
}
is_refused thief bank/vault 'a pod in shop cannot use bank/vault'
is_refused lost nowhere 'cannot find a network-attachment-definition \(nowhere\)'
is_refused runner program 'plugin type "../bin/runc" is not supported'
is_refused greedy greedy 'its route to 0.0.0.0/0 would take'
is_refused router '[{"name": "lan", "default-route": ["192.168.5.1"]}]' 'unknown field .default-route'
is_refused twin "[{\"name\": \"lan\", \"ips\": [\"$master_address/24\"]}]" "one of the cluster's hosts"

step "When a plugin fails, the diagnosis names it, and the pod leaves nothing behind"
held=$(addresses_in_use)
web broken default/shared,unplugged
within 120 prints 'network "shop/unplugged": plugin type="macvlan" failed \(add\): Link not found' events_of broken
garboard gather --skip-analysis
prints 'CNI plugin macvlan cannot find' "$GARBOARD" analyze --all "$dir"/log-bundle-*.tar.gz
ann delete pod broken --timeout 2m
within 60 equals "$held" leases

step "After a reboot the pods have new interfaces, and the old addresses are free"
garboard stop cluster --host worker-0
garboard start cluster
has_moved() { [[ " $held " != *" $(status_of "$1" '.[1].ips[0]') "* ]]; }
within 240 has_moved one
within 120 has_moved two
within 60 equals two fetch one "$(status_of two '.[1].ips[0]')"
within 120 equals "$(addresses_in_use)" leases

step "With the API down, a pod that stops gives its address back"
kept=$(status_of one '.[1].ips[0]')
sandbox=$(on_node "basename -s .json \$(grep -l '\"side\"' $records/sandboxes/*)")
garboard stop cluster --host master-0
on_node "/opt/garboard/bin/ctr --address /run/garboard/containerd.sock --namespace k8s.io task kill --signal KILL $sandbox"
within 120 equals "$kept" leases
equals 1 count on_node "ls $records/sandboxes"
garboard start cluster
within 240 equals two inside two cat /tmp/index.html
within 60 equals two fetch one "$(status_of two '.[1].ips[0]')"
