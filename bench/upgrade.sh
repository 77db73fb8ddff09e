#!/bin/bash
# A minor upgrade of one host, beside `kubeadm upgrade`. Each is timed from the sending of the new files until the API and the
# kubelet are of the new version, and a new pod runs. Garboard's time also has its checks and its backup. Needs root.
export GUEST_KUBERNETES=1.33.4
# shellcheck source=bench/beside-kubeadm.sh
source "$(dirname "$0")/beside-kubeadm.sh"
new=${version#v}

step "Garboard installs $GUEST_KUBERNETES"
boot ours
wants_kubernetes "$GUEST_KUBERNETES"
garboard create cluster --timeout 15m

step "Garboard upgrades to $new"
wants_kubernetes "$new"
ours_start=$(now)
garboard upgrade --yes
runs_kubernetes "$new"
ours_end=$(run_pod after ours)
cut_power ours

step "kubeadm installs $GUEST_KUBERNETES"
use_release "$(release_folder --kubernetes "$GUEST_KUBERNETES")"
make_peer_files
boot peer
send_kubeadm_files peer
import_kubeadm_images peer
peer_kubeadm init --config /etc/kubeadm.yaml
talk_to_peer
run_pod before peer > /dev/null

step "kubeadm upgrades to $new"
use_release "$release"
make_peer_files
# Like Garboard, it is sent only what has changed.
changed=(images/kube-{apiserver,controller-manager,scheduler}.tar opt/garboard/bin/{kubeadm,kubelet})
on peer 'rm /images/*; cat > /etc/upgrade.yaml' << END
apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
apply:
  kubernetesVersion: $version
  forceUpgrade: true
  imagePullPolicy: Never
  ignorePreflightErrors: [SystemVerification, ImagePull, CoreDNSUnsupportedPlugins, CoreDNSMigration]
  skipPhases: [addon]
END
# kubeadm then skips its trial Job, which needs upstream's own pause image.
kubectl cordon peer
peer_start=$(now)
tar -cf - -C "$files" "${changed[@]}" | on peer 'tar -xf - -C /'
import_images peer
peer_kubeadm upgrade apply --config /etc/upgrade.yaml
on peer systemctl restart kubelet
within 300 runs_kubernetes "$new"
peer_end=$(run_pod after peer)

heading
row "A minor upgrade of one host" "$ours_end - $ours_start" "$peer_end - $peer_start"
