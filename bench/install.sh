#!/bin/bash
# Times the default install beside a floor: the same programs and guest, with the same flags and
# ready-made certificates, launched together by this script. Also measures the agent's and the
# operators' idle cost, and the share of ingress. Needs root.
if [[ -z ${IN_BENCH_NETWORK:-} ]]; then
    "${GARBOARD:-$(dirname "$0")/../target/release/garboard}" release build || exit
    IN_BENCH_NETWORK=1 exec unshare --net bash "$0" "$@"
fi
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/../tests/scenarios/lib.sh"
ip link set lo up
site=$dir/.garboard/local
since() { awk "BEGIN { printf \"%.1f\", ${2:-$EPOCHREALTIME} - $1 }"; }
time_of() { date -d "$(jq -r "select($1) | .time" "$work/events" | head -n 1)" +%s.%N; }

step Garboard
local_config 1 1
start=$EPOCHREALTIME
TIMEFORMAT='%U + %S'
installer_cpu=$({ time garboard create cluster --output json > "$work/events" 2>&3; } 3>&2 2>&1)
exits 1 grep '"suspect":{' "$work/events"
ours_complete=$(since "$start")
ours_api=$(since "$start" "$(time_of '.event == "phase-finished" and .phase == "api"')")

step "Idle cost, while the floor's ingredients are copied"
own=$(processes 'garboard internal (local-host|operators)' | xargs -I{} grep -lx garboard /proc/{}/comm | cut -d/ -f3) || true
(($(wc -w <<< "$own") >= 2)) || fail "the agent and the operators were not found"
total() { for pid in $own; do awk "$2" "/proc/$pid/$1"; done | awk '{ sum += $1 } END { print sum }'; }
# shellcheck disable=SC2016
ticks() { total stat '{ print $14 + $15 }'; }
start=$EPOCHREALTIME busy=$(ticks)
mkdir -p "$work/floor/seed"
for program in etcd kube-apiserver kube-controller-manager kube-scheduler qemu-system-x86_64; do
    cp "/proc/$(processes "/$program -")/cmdline" "$work/floor/$program"
done
# shellcheck disable=SC2016
garboard ssh worker-0 'cd /var/lib/garboard && for p in containerd kubelet kube-proxy; do cp /proc/$(cut -d" " -f1 pids/$p)/cmdline config/$p.args; done
    tar -cf - /var/lib/garboard/{config,pki,kube-proxy-path} /etc/cni 2> /dev/null' > "$work/floor/seed/files.tar"
# The floor has no agent, and so enforces no NetworkPolicy.
garboard ssh worker-0 cat /etc/cni/net.d/10-garboard.conflist |
    jq 'del(.plugins[] | select(.type == "garboard-policy"))' > "$work/floor/seed/10-garboard.conflist"
kubectl -n openshift-ingress get secret router-certs-default -o json | jq 'del(.metadata.resourceVersion)' > "$work/floor/secret.json"
sleep 25
idle_cpu=$(awk "BEGIN { printf \"%.2f\", ($(ticks) - $busy) * 100 / $(getconf CLK_TCK) / $(since "$start") }")
# shellcheck disable=SC2016
idle_memory=$(total status '/^VmRSS/ { print $2 / 1024 }')
garboard stop cluster

step "The floor"
cat > "$work/floor/seed/boot.sh" << 'END'
echo worker-0 > /proc/sys/kernel/hostname
echo 4000000 > /proc/1/timerslack_ns
printf 'address add 10.0.0.20/16 dev eth0\nlink set eth0 up\nroute add default via 10.0.0.10\n' | ip -batch -
echo '10.0.0.10 api-int.demo.example.test' >> /etc/hosts
echo 'nameserver 10.0.0.2' > /etc/resolv.conf
echo 1 > /proc/sys/net/ipv4/ip_forward
tar -xf /run/seed/files.tar -C /
cp /run/seed/10-garboard.conflist /etc/cni/net.d/
/opt/garboard/bin/nft 'add table ip floor; add chain ip floor out { type nat hook postrouting priority srcnat + 1; }
    add rule ip floor out ip saddr 10.128.0.0/14 ip daddr != 10.128.0.0/14 masquerade'
cat > /run/systemd/system/node.service << 'UNIT'
[Service]
Delegate=yes
Environment=PATH=/opt/garboard/bin:/usr/sbin:/usr/bin
WorkingDirectory=/var/lib/garboard/config
ExecStart=/bin/sh -c 'xargs -0 env < containerd.args & xargs -0 env < kubelet.args & until xargs -0 env PATH=/var/lib/garboard/kube-proxy-path < kube-proxy.args; do sleep 0.5; done'
UNIT
systemctl start --no-block node.service
END
worker=$site/hosts/worker-0
rm -r "$site/hosts/master-0/data/etcd" "$worker"/{disk.qcow2,seed.img}
mkfs.ext4 -q -O ^has_journal -d "$work/floor/seed" "$worker/seed.img" 8M > /dev/null
qemu-img create -q -f qcow2 -F raw -b "$release"/guest/*.raw "$worker/disk.qcow2" 20G
printf 'tuntap add worker-0 mode tap\naddress add 10.0.0.10/16 dev worker-0\nlink set worker-0 up\n' | ip -batch -
launched=()
stop_floor() { kill -KILL "${launched[@]}" 2> /dev/null; launched=(); }
cleanups+=(stop_floor)
launch() {
    local args
    mapfile -d '' args < "$work/floor/$1"
    (cd "$site" && GLIBC_TUNABLES=glibc.malloc.hugetlb=1 exec "${args[@]}") &> "$work/floor/$1.log" &
    launched+=($!)
    disown
}
start=$EPOCHREALTIME
for program in qemu-system-x86_64 etcd kube-apiserver; do launch "$program"; done
PAUSE=0.05 within 600 curl -skf https://127.0.0.1:6443/readyz
floor_api=$(since "$start")
# These two exit if the API is not there yet.
launch kube-controller-manager
launch kube-scheduler
# With no add-on server, its router reads the API itself.
sed -s -e '1i ---' -e '/PROVIDERS_HTTP_ENDPOINT/s/HTTP_ENDPOINT.*/KUBERNETESINGRESS, value: "true"}/' -e '/PROVIDERS_HTTP\|key: authorization/d' \
    -e 's/^rules: \[\]/rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]/' \
    "$dir"/manifests/0000_{10_control-plane_roles,50_network_check,50_dns,50_ingress}.yaml |
    kubectl create --validate=false -f - -f "$work/floor/secret.json" > /dev/null
# With its address, since kube-proxy exits when that changes.
kubectl create -f - << END
apiVersion: v1
kind: Node
metadata: {name: worker-0, labels: {node-role.kubernetes.io/worker: ""}}
status: {addresses: [{type: InternalIP, address: 10.0.0.20}]}
END
PAUSE=0.5 within 600 curl -sf --max-time 2 --cacert "$dir/auth/ca.crt" --connect-to ::10.0.0.20:443 https://canary.apps.demo.example.test/
kubectl -n openshift-dns wait pod --all --for condition=Ready --timeout 5m
floor_complete=$(since "$start")
stop_floor
garboard destroy cluster --yes --delete-volumes

step "Garboard with no router, until only ingress is left to wait for"
garboard create manifests
sed -i 's/^  replicas: 1$/  replicas: 0/' "$dir/manifests/0000_50_ingress.yaml"
start=$EPOCHREALTIME
"$GARBOARD" create cluster --dir "$dir" --output json > "$work/events" &
PAUSE=0.2 within 600 grep -q 'waiting on ingress, routes[."]' "$work/events"
without_ingress=$(since "$start")
kill $!
wait $! || true

awk "BEGIN {
    printf \"\n%-18s %9s %7s %6s %7s\n\", \"\", \"Garboard\", \"floor\", \"ratio\", \"target\"
    printf \"%-18s %8.1fs %6.1fs %6.2f %7s\n\", \"API ready\", $ours_api, $floor_api, $ours_api / $floor_api, \"2\"
    printf \"%-18s %8.1fs %6.1fs %6.2f %7s\n\", \"Install complete\", $ours_complete, $floor_complete, $ours_complete / $floor_complete, \"0.5\"
    printf \"Ingress adds %.0f%% to %.1fs (target 20%%)\n\", 100 * ($ours_complete / $without_ingress - 1), $without_ingress
    printf \"The installer, which does the watching, used a core for %.1f%% of the install\n\", 100 * ($installer_cpu) / $ours_complete
    printf \"Idle agent and operators: %.0f MB (target 60), %s%% of a core (target 1)\n\", $idle_memory, $idle_cpu
}"
