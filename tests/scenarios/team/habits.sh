# shellcheck shell=bash disable=SC2154
# What docs/oc.md says of the commands for hosts.

step "oc debug, node-logs and must-gather"
prints '^worker-0$' timeout 180 env KUBECONFIG="$work/kubeadmin.kubeconfig" oc debug node/worker-0 -- chroot /host cat /etc/hostname
prints 'kubelet\[[0-9]+\]: .*Successfully registered node' admin adm node-logs worker-0 -u kubelet --grep registered
equals 3 count admin adm node-logs worker-0 -u kubelet --tail 3
prints 'Successfully registered node' oc adm node-logs worker-0 --path garboard/kubelet.log
refuses 'has no log of crio' admin adm node-logs worker-0 -u crio
refuses Forbidden ann get --raw '/api/v1/nodes/worker-0/proxy/logs/journal?unit=kubelet'
refuses 'run .garboard gather' admin adm must-gather --dest-dir "$work/must-gather"
