#!/bin/bash
# An install of one host, beside `kubeadm init`. The control plane is healthy once the API server, the controller
# manager and the scheduler pass their health checks. Needs root.
# shellcheck source=bench/beside-kubeadm.sh
source "$(dirname "$0")/beside-kubeadm.sh"

logged() { date -d "$(jq -r "select($1) | .time" "$work/events" | head -n 1)" +%s.%N; }

step Garboard
boot ours
"$GARBOARD" --dir "$dir" create cluster --output json > "$work/events" &
installer=$!
within 600 grep -q '"phase":"bootstrap"' "$work/events"
within 600 kubectl get node ours
ours_pod=$(run_pod hello ours)
wait "$installer"
ours_preflight=$(jq 'select(.event == "phase-finished" and .phase == "preflight") | .seconds' "$work/events")
ours_start=$(logged '.phase == "infrastructure"')
ours_sent=$(logged '.message // "" | startswith("Sent the release")')
ours_healthy=$(on ours "grep -m1 'control plane is healthy' /var/log/garboard/agent.log" | cut -d'"' -f2 | date -f - +%s)
cut_power ours

step "kubeadm's files"
make_peer_files

step kubeadm
boot peer
peer_start=$(now)
send_kubeadm_files peer
peer_sent=$(now)
import_kubeadm_images peer
peer_kubeadm init --config /etc/kubeadm.yaml | while read -r line; do echo "$EPOCHREALTIME $line"; done | tee "$work/init"
talk_to_peer
peer_pod=$(run_pod hello peer)
peer_healthy=$(grep 'control-plane-check.*is healthy' "$work/init" | tail -n 1 | cut -d' ' -f1)

heading
row "File transfer" "$ours_sent - $ours_start" "$peer_sent - $peer_start"
row "Bare host to healthy control plane" "$ours_healthy - $ours_start" "$peer_healthy - $peer_start"
row "Bare host to running pod" "$ours_pod - $ours_start" "$peer_pod - $peer_start"
echo "Garboard's preflight took ${ours_preflight}s before that"
