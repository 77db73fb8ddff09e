# shellcheck shell=bash
# What the comparisons with the real kubeadm share. Garboard and kubeadm take turns, each on a fresh and booted
# trixie guest with two processors. Both get the release's programs. kubeadm is spared its add-ons, and Garboard is not.
export GUEST_CPUS=2
# shellcheck source=tests/scenarios/guests.sh
source "$(dirname "$0")/../tests/scenarios/guests.sh"
# shellcheck source=tests/lab/kubeadm.sh
source "$repository/tests/lab/kubeadm.sh"

cat > "$dir/install-config.yaml" << END
apiVersion: v1
metadata: {name: bench}
baseDomain: example.test
platform: {none: {hosts: [{name: ours, address: 192.0.2.10, role: master, user: root}]}}
END

now() { echo "$EPOCHREALTIME"; }

boot() {
    make_guest "$1" 10 trixie
    rm -f "$work/known_hosts"
    power_on "$1"
    within 120 on "$1" true
}

# run_pod NAME NODE: prints the time at which it ran.
run_pod() {
    within 900 pod "$1" "$2" 'exec sleep 3600'
    kubectl wait pod "$1" --for condition=Ready --timeout 15m >&2
    now
}

make_peer_files() {
    make_kubeadm_files
    sed "s/KUBERNETES_VERSION/$version/; s/ETCD_VERSION/$etcd_version/" "$repository/bench/kubeadm.yaml" > "$files/etc/kubeadm.yaml"
}

peer_kubeadm() { on peer "echo 1 > /proc/sys/net/ipv4/ip_forward; PATH=/opt/garboard/bin:\$PATH kubeadm $*"; }

talk_to_peer() {
    export KUBECONFIG=$work/admin.conf
    on peer cat /etc/kubernetes/admin.conf > "$KUBECONFIG"
}

heading() { printf '\n%-46s %8s %8s %6s\n' '' Garboard kubeadm ratio; }
row() { awk "BEGIN { printf \"%-46s %7.0fs %7.0fs %6.2f\n\", \"$1\", $2, $3, ($2) / ($3) }"; }
