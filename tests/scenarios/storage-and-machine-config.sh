#!/bin/bash
# Volumes and MachineConfigs on a local cluster that grows to two workers.
# Arguments name the parts to run, for a cluster that was kept; the default is all, in order.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

on() { garboard ssh "$1" "$2"; }
pool() { kubectl get mcp "$1" -o "jsonpath={.status.conditions[?(@.type=='$2')].${3:-status}}"; }
noted() { kubectl get node "$1" -o "jsonpath={.metadata.annotations.machineconfiguration\.openshift\.io/$2}"; }
target() { kubectl get mcp worker -o 'jsonpath={.spec.configuration.name}'; }
cordoned() { kubectl get nodes -o 'jsonpath={.items[?(@.spec.unschedulable)].metadata.name}'; }
pause() { kubectl patch mcp worker --type merge -p "{\"spec\": {\"paused\": $1}}"; }
rendered() { kubectl get mc -o name | grep -c rendered-worker; }
drains() { grep -c "Draining $1 " "$dir/.garboard/local/hosts/master-0/logs/operators.log" || true; }

# machine_config NAME ROLE: standard input is the rest of its spec, after the Ignition version.
machine_config() {
    cat << END
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: $1
  labels: {machineconfiguration.openshift.io/role: $2}
spec:
  config:
    ignition: {version: 3.2.0}
$(cat)
END
}

# bad_change SERVICE_LINES: replaces a file of the good config, and adds a service.
bad_change() {
    machine_config 99-bad worker << END | kubectl apply -f -
    storage: {files: [{path: /etc/demo/secret, contents: {source: "data:,bad"}}]}
    systemd:
      units:
      - {name: bad.service, enabled: true, contents: "[Service]\n$1\n[Install]\nWantedBy=multi-user.target\n"}
END
}

# rolled_back PATTERN: the pool says why, and nothing of the change is left on any node.
rolled_back() {
    within 150 prints "Node worker-0 rolled back $(target).*$1" pool worker NodeDegraded message
    equals True pool worker Degraded
    equals Degraded noted worker-0 state
    equals "$(noted worker-1 currentConfig)" noted worker-0 currentConfig
    equals Done noted worker-1 state
    equals "" cordoned
    equals "zipped inactive active" on worker-0 \
        "echo \$(cat /etc/demo/secret; find /etc/systemd -name bad.service; systemctl is-active bad demo)"
}

# claim NAME ACCESS_MODE
claim() {
    kubectl apply -f - << END
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: $1}
spec: {accessModes: [$2], resources: {requests: {storage: 1Gi}}}
END
}

# with_volume NAME COMMAND: runs a pod that is not root to its end, with the claim at /data.
with_volume() {
    kubectl apply -f - << END
apiVersion: v1
kind: Pod
metadata: {name: $1}
spec:
  restartPolicy: Never
  securityContext: {runAsUser: 1234, runAsNonRoot: true}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers:
  - name: main
    image: garboard.local/tools:latest
    imagePullPolicy: Never
    command: [sh, -c, "$2"]
    volumeMounts: [{name: data, mountPath: /data}]
END
    within 90 equals Succeeded kubectl get pod "$1" -o 'jsonpath={.status.phase}'
}

has_first_config() {
    equals "$(target)" noted "$1" currentConfig
    equals 0 drains "$1"
    equals "zipped 640 nobody 7 replaced from-drop-in enabled masked" on "$1" \
        "echo \$(cat /etc/demo/secret; stat -c ' %a %U %g' /etc/demo/secret; cat /etc/issue /run/demo
            systemctl is-enabled demo.service apt-daily.timer)"
}

part_install() {
    step "A MachineConfig that no node could take is refused before any host is made"
    local_config 1 1
    mkdir -p "$dir/manifests"
    machine_config 50-demo worker <<< "  kernelArguments: [nosmt]" > "$dir/manifests/demo.yaml"
    refuses "demo.yaml: MachineConfig 50-demo: spec.kernelArguments is not supported" garboard create manifests

    step "An install ends with the node configured"
    machine_config 50-demo worker > "$dir/manifests/demo.yaml" << END
    storage:
      files:
      - path: /etc/demo/secret
        mode: 0640
        user: {name: nobody}
        group: {id: 7}
        contents: {compression: gzip, source: "data:;base64,$(echo zipped | gzip | base64 -w0)"}
      - {path: /etc/issue.net, contents: {source: "data:,replaced"}}
    systemd:
      units:
      - {name: apt-daily.timer, mask: true}
      - name: demo.service
        enabled: true
        contents: |
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/bin/sh -c 'printenv WORD > /run/demo'
          [Install]
          WantedBy=multi-user.target
        dropins: [{name: word.conf, contents: "[Service]\nEnvironment=WORD=from-drop-in\n"}]
END
    machine_config 60-issue worker > "$dir/manifests/issue.yaml" << END
    storage: {files: [{path: /etc/issue, contents: {source: "data:,replaced%0A"}}]}
END
    garboard create cluster
    has_first_config worker-0
    prints "worker +rendered-worker-[0-9a-f]{32} +True +False +False +1 +1 +1 +0" kubectl get mcp
    prints "rendered-worker-[0-9a-f]{32} +[0-9.]+ +3\.[0-9]\.0" kubectl get mc
}

part_new_node() {
    step "A new node gets the configuration, and is not drained"
    local_config 1 2
    garboard create cluster
    has_first_config worker-1
}

part_storage() {
    step "A claim binds, and its data outlives the pod"
    claim data ReadWriteOnce
    claim shared ReadWriteMany
    with_volume writer "echo kept > /data/file"
    kubectl delete pod writer
    with_volume reader "cat /data/file"
    equals kept kubectl logs reader

    step "A claim that cannot be served says why, and degrades nothing"
    prints "UnsupportedAccessMode.*ReadWriteMany" kubectl describe pvc shared
    prints "PersistentVolumeClaim default/shared asks for ReadWriteMany" condition storage Available message
    equals False condition storage Progressing

    step "A released volume is kept or deleted, as its policy says"
    local node volume
    node=$(kubectl get pod reader -o 'jsonpath={.spec.nodeName}')
    volume=$(kubectl get pvc data -o 'jsonpath={.spec.volumeName}')
    policy() { kubectl patch pv "$volume" -p "{\"spec\": {\"persistentVolumeReclaimPolicy\": \"$1\"}}"; }
    policy Retain
    kubectl delete pod/reader pvc/data pvc/shared
    within 30 equals Released kubectl get pv "$volume" -o 'jsonpath={.status.phase}'
    equals kept on "$node" "cat /var/lib/garboard/volumes/$volume/file"
    policy Delete
    within 30 refuses NotFound kubectl get pv "$volume"
    on "$node" "test ! -e /var/lib/garboard/volumes/$volume"
}

part_refusals() {
    step "What is not supported is refused by name, and changes no node"
    local before
    before=$(target)
    machine_config 99-users worker <<< "    passwd: {users: [{name: core}]}" | kubectl apply -f -
    machine_config 99-master master <<< "    storage: {files: [{path: $work/stray}]}" | kubectl apply -f -
    within 20 prints "MachineConfig 99-users: spec.config.passwd is not supported" pool worker RenderDegraded message
    within 20 prints "MachineConfig 99-master: .* only network namespaces" pool master RenderDegraded message
    within 20 prints "MachineConfig 99-users" condition machine-config Degraded message
    equals "$before" target
    [[ ! -e $work/stray ]] || fail "a control-plane host wrote to this machine"
    kubectl delete mc 99-users 99-master
    within 20 equals False condition machine-config Degraded
}

part_rollout() {
    step "A paused pool renders a change, and holds it"
    local before operators
    before=$(target)
    pod guarded worker-0 "sleep 3600"
    kubectl create pdb guard --selector app=guarded --min-available 1
    pause true
    kubectl delete mc 60-issue
    within 20 equals Paused pool worker Updating reason
    kubectl wait pod/guarded --for condition=Ready --timeout 180s
    equals "" cordoned

    step "A disruption budget holds up the drain, and is named"
    pause false
    within 30 prints "worker-0 .*pod default/guarded cannot be evicted: .*budget guard " pool worker Updating message
    equals worker-0 cordoned
    equals "$before" noted worker-0 currentConfig

    step "Another operators' process finishes the rollout, one node at a time"
    operators=$(processes "internal operators")
    [[ -n $operators ]] || fail "the operators' process was not found"
    kill -KILL "$operators"
    kubectl delete pdb guard
    local deadline=$((SECONDS + 240))
    until [[ $(pool worker Updated) == True ]]; do
        [[ $(cordoned) != *" "* ]] || fail "both nodes are cordoned"
        ((SECONDS < deadline)) || fail "the rollout is stuck: $(pool worker Updating message)"
        sleep 1
    done
    equals "" cordoned
    equals "" kubectl get pods -l app=guarded -o name

    step "A file that left the configuration is as it was before"
    prints "^Debian" on worker-1 "cat /etc/issue"
    within 20 equals 1 rendered
}

part_failed_unit() {
    step "A unit that fails stops the change at the first node, which rolls back"
    bad_change "ExecStart=/bin/sh -c 'echo no licence; exit 3'"
    within 20 equals False pool worker Updated
    rolled_back "MachineConfig 99-bad: the unit bad.service failed.*no licence"
    within 20 prints "Node worker-0 rolled back" condition machine-config Degraded message

    step "An install says so at once, and a retry clears the failure"
    exits_printing 6 "level=(error|fatal).*Node worker-0 rolled back" timeout 60 "$GARBOARD" --dir "$dir" wait-for install-complete
    pause true
    kubectl annotate mcp worker garboard.io/retry=now
    within 20 equals False pool worker Degraded
}

part_crash() {
    step "A node rolls back after its agent is killed in the middle of a change"
    bad_change "Type=oneshot\nExecStart=/bin/sleep 100"
    pause false
    within 90 prints "worker-0 is applying" pool worker Updating message
    on worker-0 "until [ \$(systemctl is-active bad) = activating ]; do sleep 1; done
        systemctl kill --kill-whom=main --signal=KILL garboard-agent"
    rolled_back "stopped in the middle of the change"
}

part_unhealthy_node() {
    step "A node rolls back a change that cuts its kubelet off from the API"
    local rule="prohibit ipproto tcp dport 6443"
    bad_change "Type=oneshot\nRemainAfterExit=yes\nExecStart=ip rule add $rule\nExecStop=ip rule delete $rule"
    within 20 equals False pool worker Degraded
    rolled_back "the node (has a kubelet that no longer reports|is not Ready)"

    step "Deleting the bad MachineConfig heals the pool"
    kubectl delete mc 99-bad
    within 60 equals True pool worker Updated
    within 20 equals False condition machine-config Degraded
    equals 1 drains worker-1
}

part_power_cut() {
    step "Pods return after a power cut that left their network's saved results empty"
    on worker-0 'truncate --no-create --size 0 /var/lib/cni/results/* && sync'
    processes 'qemu-system.*worker-0' | xargs kill -KILL
    within 120 prints 'never written in full' on worker-0 'cat /var/log/garboard/agent.log'
    within 180 on worker-0 'grep -qs . /var/lib/cni/results/*'
    garboard wait-for install-complete --timeout 5m
}

part_uninstall() {
    step "Taking Garboard off a host, as destroy does on platform none, restores its files and units"
    local id
    id=$(kubectl get clusterversion version -o 'jsonpath={.spec.clusterID}')
    on worker-1 "systemctl stop garboard-agent && /opt/garboard/agent/garboard internal uninstall $id"
    equals "Debian inactive" on worker-1 "echo \$(head -c 7 /etc/issue.net; systemctl is-active demo
        find /etc -name 'demo*' -o -path /etc/systemd/system/apt-daily.timer)"
}

parts=("$@")
(($#)) || parts=(install new_node storage refusals rollout failed_unit crash unhealthy_node power_cut uninstall)
for part in "${parts[@]}"; do "part_$part"; done
step "Passed"
