#!/bin/bash
# Three control-plane hosts over SSH, with no load balancer. Under continuous writes each loses its
# power, one etcd is frozen, and one host is cut off.
#
#   ssh-three-hosts.sh            all three are installed at once, and then the faults follow
#   ssh-three-hosts.sh install    the same without the faults
#   ssh-three-hosts.sh grow       one host is installed first, and the others are added. No faults
# shellcheck source=tests/scenarios/guests.sh
source "$(dirname "$0")/guests.sh"

# Three emulated control planes leave few cycles for asking.
PAUSE=5
# A control-plane host that is also a node fills the default.
GUEST_CODE_CACHE=2048
# Each switch between processes empties QEMU's caches of addresses. Fewer of them save a fifth of an idle cluster's cost.
GUEST_BOOT='echo 30000000 > /proc/1/timerslack_ns
mount -t debugfs none /sys/kernel/debug; echo 12000000 > /sys/kernel/debug/sched/base_slice_ns'

cat > "$dir/install-config.yaml" << END
apiVersion: v1
metadata: {name: metal}
baseDomain: example.test
platform:
  none:
    user: admin
    hosts:
END

add_host() {
    make_guest "$1" "$2" trixie
    power_on "$1"
    within 120 on "$1" true
    echo "    - {name: $1, address: 192.0.2.$2, role: master}" >> "$dir/install-config.yaml"
}

# write_from HOST: the writes take the way of that host's kubelet, through its own proxy.
write_from() {
    kubectl config use-context "metal/$1"
    ssh -F "$GARBOARD_SSH_CONFIG" -N -L 7445:127.0.0.1:7445 "root@192.0.2.$(< "$work/$1/octet")" &
    tunnel=$!
    start_writes https://127.0.0.1:7445
    within 60 test -s "$work/writes"
}
close_tunnel() { kill "$tunnel" 2> /dev/null; }
tunnel=
cleanups+=(close_tunnel)

# survives HOST BREAK MEND WITNESS
survives() {
    local since
    write_from "$4"
    since=$EPOCHREALTIME
    "$2" "$1"
    within 240 prints "etcd member $1 is unhealthy" condition etcd Degraded message
    pod survivor "$4" 'exec sleep 3600'
    kubectl wait pod survivor --for condition=Ready --timeout 5m
    kubectl delete pod survivor --timeout 5m
    outage_is_at_most 15 "$since"
    "$3" "$1"
    three_hosts_heal 400 120
    no_write_is_lost
    close_tunnel
}

signal_etcd() { on "$1" "kill -$2 \$(grep -lx etcd /proc/[0-9]*/comm | cut -d/ -f3)"; }
freeze_etcd() { signal_etcd "$1" STOP; }
thaw_etcd() { signal_etcd "$1" CONT; }

cut_off() { ip link set dev "$1" nomaster; }
reconnect() { ip link set dev "$1" master lan; }

add_host one 10
if [[ ${1:-} == grow ]]; then
    step "One host is installed"
    garboard create cluster --timeout 15m
fi

step "Two hosts join the first one's etcd as learners"
add_host two 11
add_host three 12
garboard create cluster --timeout 20m
within 60 equals "3 of 3 members are healthy" condition etcd Available message
for host in two three; do on "$host" 'grep -q "Joined etcd as a learner" /var/log/garboard/agent.log'; done

step "The new hosts had their images before they joined, and no controller lost its lease"
for host in two three; do
    prints '^Imported.*Joined etcd$' on "$host" 'grep -oE "Imported|Joined etcd" /var/log/garboard/agent.log | xargs'
done
for host in one two three; do exits 1 on "$host" 'grep -iE "leader ?election lost" /var/log/garboard/*.log'; done

if [[ ${1:-} != grow ]]; then
    step "The hosts took turns: each had its node running before the next started its API server"
    started() { on "$1" "grep -m 1 'Started $2 ' /var/log/garboard/agent.log" | cut -d'"' -f2; }
    for pair in one:two two:three; do
        earlier=$(started "${pair%:*}" kubelet) later=$(started "${pair#*:}" kube-apiserver)
        [[ $earlier < $later ]] || fail "$pair: the kubelet started at $earlier, and the next API server at $later"
    done
fi
[[ -z ${1:-} ]] || exit 0

step "etcd on three is frozen"
survives three freeze_etcd thaw_etcd one
step "two is cut off"
survives two cut_off reconnect one
step "one loses its power"
survives one cut_power power_on three
step "two loses its power"
survives two cut_power power_on three
step "three loses its power"
survives three cut_power power_on one

step "Everything heals"
garboard wait-for install-complete --timeout 15m
