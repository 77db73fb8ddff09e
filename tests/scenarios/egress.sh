#!/bin/bash
# The default cluster, as an ordinary user, inside a namespace that plays the outside world.
# Pods reach it, an idle cluster does not, and a second cluster runs beside the first.
if [[ -z ${IN_SCENARIO_NETWORK:-} ]]; then
    "${GARBOARD:-$(dirname "$0")/../../target/release/garboard}" release build || exit
    IN_SCENARIO_NETWORK=1 exec unshare --net --mount bash "$0"
fi
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

step "The outside world is a web server and a DNS server, one hop away"
mkdir "$work/outside"
touch "$work/outside/netns"
unshare --net="$work/outside/netns" true
outside() { nsenter --net="$work/outside/netns" "$@"; }
ip -batch - << END
link set lo up
link add uplink type veth peer name eth0 netns $work/outside/netns
address add 192.0.2.2/24 dev uplink
link set uplink up
route add default via 192.0.2.1
END
printf 'address add 192.0.2.1/24 dev eth0\nlink set eth0 up\n' | outside ip -batch -
outside nft -f - <<< 'table ip seen { chain in { type filter hook prerouting priority 0; counter; }; }'
packets_seen() { outside nft list table ip seen | grep -o 'packets [0-9]*'; }
printf '. {\n  hosts {\n    192.0.2.1 www.outside.test\n  }\n}\n' > "$work/outside/Corefile"
echo greetings > "$work/outside/index.html"
nsenter --net="$work/outside/netns" "$release/programs/bin/coredns" -conf "$work/outside/Corefile" &> /dev/null &
servers=($!)
nsenter --net="$work/outside/netns" python3 -m http.server --directory "$work/outside" 80 &> /dev/null &
servers+=($!)
stop_outside() { kill "${servers[@]}"; umount "$work/outside/netns" "$work/cache/$(basename "$release")"; }
cleanups+=(stop_outside)
echo 'nameserver 192.0.2.1' > "$work/resolv.conf"
mount --bind "$work/resolv.conf" /etc/resolv.conf

step "The user is nobody, with /dev/net/tun as distributions have it"
mount -t tmpfs none /dev/net
mknod --mode 666 /dev/net/tun c 10 200
mkdir -p "$work/cache/$(basename "$release")" "$work/second"
mount --bind -o ro "$release" "$work/cache/$(basename "$release")"
install "$GARBOARD" "$work/garboard"
chmod 755 "$work"
chown nobody "$dir" "$work/second" "$work/cache"
as_nobody() { (cd / && GARBOARD_CACHE_DIR=$work/cache setpriv --reuid nobody --regid nogroup --clear-groups "$work/garboard" "$@"); }

step "An empty directory becomes a cluster, which sends nothing out"
as_nobody create cluster --dir "$dir" --timeout 8m
equals worker-0 as_nobody ssh --dir "$dir" worker-0 hostname
prints 10.0.0.10 as_nobody ssh --dir "$dir" master-0 ip address
equals "packets 0" packets_seen

step "A pod reaches the outside by name"
pod client worker-0 'exec sleep 3600'
kubectl wait pod client --for condition=Ready --timeout 120s
within 30 equals greetings kubectl exec client -- wget -qO- -T 5 http://www.outside.test

step "A second cluster, with no egress and no network of its own, says what it lacks"
sed 's/egress: true/egress: false/' "$dir/install-config.yaml" > "$work/second/install-config.yaml"
echo 'networking: {networkType: None}' >> "$work/second/install-config.yaml"
exits 6 as_nobody create cluster --dir "$work/second" --timeout 60s
within 180 prints 'no CNI configuration: networkType is None' kubectl --kubeconfig "$work/second/auth/kubeconfig" get co network
# kube-proxy runs all the same.
within 60 as_nobody ssh --dir "$work/second" worker-0 "bash -c ': < /dev/tcp/127.0.0.1/10256'"
exits 1 as_nobody ssh --dir "$work/second" worker-0 "timeout 5 bash -c ': < /dev/tcp/192.0.2.1/80' || exit 1"
as_nobody destroy cluster --yes --dir "$work/second"
as_nobody status --dir "$dir"
as_nobody destroy cluster --yes --dir "$dir"
equals "" processes 'kube-|etcd|qemu|garboard|pasta|coredns|haproxy'

step "Root's cluster has its way out too"
mkdir "$work/roots"
"$GARBOARD" create cluster --dir "$work/roots" --timeout 8m
"$GARBOARD" ssh --dir "$work/roots" worker-0 "timeout 5 bash -c ': < /dev/tcp/www.outside.test/80'"
