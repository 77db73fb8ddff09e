#!/bin/bash
# Three control-plane hosts under continuous writes: they are upgraded, each is killed, one frozen, one cut
# off. Then a second administrator, and etcd's upkeep.
#
#   three-hosts.sh [long]     `long` also changes the programs' settings, and stalls every API server
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

local_config 3 1
sed -i 's/egress: false/&, apiVIPs: [10.0.0.250]/' "$dir/install-config.yaml"
wants_kubernetes 1.33.4
garboard create cluster --timeout 8m
within 30 equals "3 of 3 members are healthy" condition etcd Available message
prints 'Joined etcd as a learner' cat "$dir/.garboard/local/hosts/master-2/logs/agent.log"
start_writes

step "The cluster is upgraded"
wants_kubernetes 1.34.3
since=$EPOCHREALTIME
garboard upgrade --yes --timeout 10m
runs_kubernetes 1.34.3
turns_do_not_overlap
exits 1 grep 'its configuration directly' "$dir/.openshift_install.log"
outage_is_at_most 15 "$since"

# survives HOST BREAK MEND
survives() {
    local since=$EPOCHREALTIME
    "$2" "$1"
    within 110 prints "etcd member $1 is unhealthy" condition etcd Degraded message
    within 30 equals True condition etcd Available
    "$3" "$1"
    three_hosts_heal 120 30
    outage_is_at_most 15 "$since"
}

# While its parent is stopped, nothing notices that the host has died and restarts it.
kill_host() {
    parent=$(processes "^unshare .* local-host .* $1\$")
    kill -STOP "$parent"
    kill -KILL "$(pgrep -P "$parent")"
}
revive_host() { kill -CONT "$parent"; }

freeze_etcd() { kill -STOP "$(processes "etcd --name=$1 ")"; }
thaw_etcd() { kill -CONT "$(processes "etcd --name=$1 ")"; }

cut_off() {
    garboard ssh "$1" 'nft -f -' << END
table inet cut {
    chain in { type filter hook input priority 0; iifname "eth0" drop; }
    chain out { type filter hook output priority 0; oifname "eth0" drop; }
}
END
}
reconnect() { garboard ssh "$1" 'nft delete table inet cut'; }

for host in master-0 master-1 master-2; do
    step "$host is killed"
    survives "$host" kill_host revive_host
done
step "etcd on master-0 is frozen"
survives master-0 freeze_etcd thaw_etcd

step "The host with the API's virtual address is cut off. Another takes it, and people sign in there"
holders() { for host in master-{0,1,2}; do ! garboard ssh "$host" 'ip address | grep -q 10.0.0.250/' || echo "$host"; done; }
within 20 equals 1 count holders
signs_in_from() {
    prints 'access_token=' garboard ssh "$1" "curl -sSi --max-time 5 --cacert '$dir/auth/ca.crt' -H 'X-CSRF-Token: 1' \
        -u kubeadmin:$(< "$dir/auth/kubeadmin-password") \
        'https://10.0.0.250:6444/oauth/authorize?client_id=openshift-challenging-client&response_type=token'"
}
cut_off_and_sign_in() {
    local since=$SECONDS
    cut_off "$1"
    within 40 signs_in_from "master-$(((${1#master-} + 1) % 3))"
    echo "Sign-in at the virtual address worked again within $((SECONDS - since + 1)) s"
}
survives "$(holders)" cut_off_and_sign_in reconnect
within 20 equals 1 count holders

step "Everything heals, and no write is lost"
no_write_is_lost
garboard wait-for install-complete --timeout 3m

# shellcheck source=tests/scenarios/checks/settings.sh
[[ ${1:-} != long ]] || source "$(dirname "$0")/checks/settings.sh"
# shellcheck source=tests/scenarios/checks/second-administrator.sh
source "$(dirname "$0")/checks/second-administrator.sh"
# shellcheck source=tests/scenarios/checks/etcd.sh
source "$(dirname "$0")/checks/etcd.sh"
# shellcheck source=tests/scenarios/checks/last-resort.sh
[[ ${1:-} != long ]] || source "$(dirname "$0")/checks/last-resort.sh"
