#!/bin/bash
# An install over SSH onto one guest, which is then a whole cluster.
#
#   ssh.sh [trixie|bookworm] [short]
export GUEST_SUITES=${1:-trixie} GUEST_CPUS=2
[[ ${2:-} == short ]] || export GUEST_KUBERNETES=1.34.0
# shellcheck source=tests/scenarios/guests.sh
source "$(dirname "$0")/guests.sh"

cat > "$dir/install-config.yaml" << END
apiVersion: v1
metadata: {name: metal}
baseDomain: example.test
platform:
  none:
    apiVIPs: [192.0.2.50]
    ingressVIPs: [192.0.2.51]
    hosts:
    - {name: one, address: 192.0.2.10, role: master, user: admin}
END

step "A host that is down is named"
exits_printing 4 'preflight failed.*one' garboard create cluster

step "The host boots, and passes preflight"
make_guest one 10 "$GUEST_SUITES"
power_on one
within 120 on one true
inventory() {
    on one 'find /etc /opt /var/lib /var/log /usr/libexec -maxdepth 3 ! -path "/var/log/journal/*" ! -path "/var/lib/systemd/*" | sort
        ip -o link; ip -4 -br address; ip route; cat /proc/sys/net/ipv4/ip_forward; grep -cE "kubelet|garboard|netns/cni" /proc/mounts; ps -eo comm | grep -cE "kube|shim|pause"' || true
}
on one 'mkdir -p /opt/mine && echo keep > /opt/mine/file'
# etcd gets a disk of its own, and a directory of the user's is mounted among Garboard's.
on one 'mkdir -p /opt/etcd-disk/lost+found /var/lib/garboard/etcd /var/lib/garboard/mine'
for mount in /opt/etcd-disk:etcd /opt/mine:mine; do
    unit=var-lib-garboard-${mount#*:}.mount
    on one "cat > /etc/systemd/system/$unit && systemctl enable --now $unit" << END
[Mount]
What=${mount%:*}
Where=/var/lib/garboard/${mount#*:}
Options=bind
[Install]
WantedBy=multi-user.target
END
done
inventory > "$work/before"

step "The cluster is installed, and runs a pod"
garboard create cluster --timeout 15m
pod hello one 'nslookup kubernetes.default.svc.cluster.local; exec sleep 3600'
kubectl wait pod hello --for condition=Ready --timeout 180s
within 60 prints 172.30.0.1 kubectl logs hello
prints 'control-plane,master,worker' kubectl get node one
prints 'This is a pod of metal' sh -c "$(garboard status | sed -n 's/^Ingress: *//p')"

step "On a finished cluster the same command changes nothing"
started=$(on one 'grep -c Started /var/log/garboard/agent.log')
garboard create cluster
equals "$started" on one 'grep -c Started /var/log/garboard/agent.log'

if [[ ${2:-} != short ]]; then
    step "An upgrade gives the host other programs, and restarts no pod"
    container=$(kubectl get pod hello -o 'jsonpath={.status.containerStatuses[0].containerID}')
    wants_kubernetes 1.34.0
    garboard upgrade --yes --timeout 15m
    runs_kubernetes 1.34.0
    equals "$container" kubectl get pod hello -o 'jsonpath={.status.containerStatuses[0].containerID}'

    step "After a power cut the cluster comes back by itself, with its data"
    kubectl create configmap last-write
    cut_power one
    power_on one
    garboard wait-for install-complete --timeout 10m
    kubectl get configmap last-write

    step "With the cache and its own copy gone, the release comes back from the host, which keeps its programs"
    programs=$(on one 'stat -c %i /opt/garboard/bin/kubelet')
    rm -r "$dir/.garboard/release"
    GARBOARD_CACHE_DIR=$work/empty prints "release from a control-plane host" garboard create cluster
    equals "$programs" on one 'stat -c %i /opt/garboard/bin/kubelet'

    step "A restore changes no host unless it can reach them all"
    garboard backup "$work/backup"
    kubectl create configmap after-the-backup
    cp "$dir/install-config.yaml" "$work/one-host.yaml"
    for n in 1 2; do sed -i "/name: one,/a\\    - {name: off$n, address: 192.0.2.1$n, role: master, user: admin}" "$dir/install-config.yaml"; done
    exits_printing 4 'no host was changed.*off[12]' garboard restore "$work/backup" --yes --skip-preflight
    kubectl get configmap after-the-backup
    cp "$work/one-host.yaml" "$dir/install-config.yaml"

    step "A restore sets the data aside on etcd's own disk"
    garboard restore "$work/backup" --yes --timeout 15m
    refuses NotFound kubectl get configmap after-the-backup
    on one 'ls /opt/etcd-disk/data/before-restore-*/snap/db'
fi

step "With no API, a volume's data is not taken to be disposable"
on one 'systemctl stop garboard-agent; mkdir -p /var/lib/garboard/volumes/pvc-1a; echo data > /var/lib/garboard/volumes/pvc-1a/file'
refuses 'volume pvc-1a .* on one.*--delete-volumes' garboard destroy cluster --yes

step "destroy removes what was put there, and nothing else, even from a host with no host.json"
on one 'rm /var/lib/garboard/host.json; mkdir -p /var/lib/kubelet/pods/a/nfs; mount --bind /opt/mine /var/lib/kubelet/pods/a/nfs'
garboard destroy cluster --yes --delete-volumes
inventory | diff "$work/before" -
