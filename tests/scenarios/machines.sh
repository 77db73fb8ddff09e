#!/bin/bash
# Workers on demand, on a local cluster: a MachineSet, a MachineHealthCheck and a MachineAutoscaler.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

machines() { "$repository/target/clients/bin/oc" --cache-dir "$work/kubectl" --namespace openshift-machine-api "$@"; }
sizes() { machines get machineset "$1" -o 'jsonpath={.spec.replicas} {.status.readyReplicas}'; }
nodes() { kubectl get nodes -o 'jsonpath={.items[*].metadata.name}'; }
new_worker() { nodes | tr ' ' '\n' | grep -x 'worker-.....'; }
has_workers() {
    equals "$1 $1" sizes worker && equals "$1" count kubectl get nodes -o name &&
        equals "$1" count machines get machines -o name && equals "$1" count processes qemu-system
}
export PAUSE=2

local_config 1 1
garboard create cluster --timeout 10m
equals local:///worker-0 kubectl get node worker-0 -o 'jsonpath={.spec.providerID}'
within 30 has_workers 1

step "A set grows with no installer running, and the installer leaves it so"
machines scale machineset worker --replicas 2
within 300 has_workers 2
worker=$(new_worker)
equals Running machines get machine "$worker" -o 'jsonpath={.status.phase}'
within 60 equals "" kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o name
prints 'Plan: change nothing' garboard create cluster --timeout 5m
has_workers 2
within 120 prints "^$worker +worker .*Healthy" garboard status

step "A machine with a volume stays until the user says otherwise"
volume_pod ledger "$worker" Retain
within 180 prints . kubectl exec deploy/ledger -- cat /data/ledger
machines scale machineset worker --replicas 1
within 60 prints 'stays, for deleting it would delete' machines get machineset worker
equals 2 count machines get machines -o name
machines annotate machine "$worker" garboard.io/delete-volumes=
within 180 has_workers 1
equals worker-0 nodes
equals "master-0 worker-0" kubectl get hosts -o 'jsonpath={.items[*].metadata.name}'
kubectl delete deploy/ledger pvc/ledger

step "A machine that cannot be made says why"
machines create -f - << END
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: worker-large}
spec: {providerSpec: {value: {instanceType: m6i.large}}}
END
within 30 prints 'Failed .*providerSpec takes no field' machines get machine worker-large
within 30 prints 'Machine worker-large cannot be made' condition machine-api Degraded message
machines delete machine worker-large --timeout 1m

step "An autoscaler adds a worker for a pod that fits nowhere"
machines create -f - << END
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata: {name: worker}
spec: {minReplicas: 1, maxReplicas: 3, unneededTime: 10s, scaleTargetRef: {kind: MachineSet, name: worker}}
END
kubectl create deployment hungry --replicas 2 --image garboard.local/tools:latest --dry-run=client -o json -- sleep 3600 |
    jq '.spec.template.spec |= (.terminationGracePeriodSeconds = 1 | .containers[0] += {imagePullPolicy: "Never", resources: {requests: {memory: "900Mi"}}})' |
    kubectl create -f -
kubectl rollout status deploy/hungry --timeout 6m
within 30 has_workers 2

step "A dead worker is replaced, but only within the limit"
worker=$(new_worker)
machines create -f - << END
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata: {name: workers}
spec:
  selector: {matchLabels: {machine.openshift.io/cluster-api-machineset: worker}}
  maxUnhealthy: 0
  unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5s}]
END
machines patch machineautoscaler worker --type merge -p '{"spec": {"maxReplicas": 2}}'
garboard stop cluster --host "$worker"
within 180 prints 'RemediationRestricted.*1 of 2 are unhealthy' machines get events
machines get machine "$worker"
machines patch mhc workers --type merge -p '{"spec": {"maxUnhealthy": 1}}'
within 60 exits 1 machines get machine "$worker"
within 300 has_workers 2
within 180 equals 2 kubectl get deploy hungry -o 'jsonpath={.status.readyReplicas}'

step "The autoscaler takes the worker away once the pods have gone"
kubectl delete deploy hungry
within 240 has_workers 1
within 120 garboard status
