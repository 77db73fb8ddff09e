#!/bin/bash
# Installs the default cluster with every add-on and with none, in turn, and measures what the idle add-ons use.
#
#   add-ons.sh [ROUNDS]     [default: 3]
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/../tests/scenarios/lib.sh"
IDLE_SECONDS=60

# usage: on standard input the ids of some processes. Prints their processor time in ticks, and their memory in kB.
# shellcheck disable=SC2016
usage='while read -r pid; do echo "$(cut -d" " -f14,15 "/proc/$pid/stat") $(grep VmRSS "/proc/$pid/status")"; done |
    awk "{ ticks += \$1 + \$2; memory += \$4 } END { print ticks + 0, memory + 0 }"'
snapshot() {
    processes 'internal add-on-server|libexec/prometheus' | sh -c "$usage"
    garboard ssh worker-0 "pgrep 'prometheus|registry' | $usage"
    processes 'kube-|etcd|garboard internal|libexec/prometheus' | sh -c "$usage"
}

measure_idle() {
    sleep 30
    snapshot > "$work/before"
    sleep "$IDLE_SECONDS"
    snapshot | paste "$work/before" - <(printf '%s\n' 'add-ons on the control plane' 'add-ons on the worker' 'all of the control plane') |
        awk -F '[ \t]' -v seconds="$IDLE_SECONDS" -v set="$1" \
            '{ printf "%-9s %5.1f%% of a core %5.0f MB ", set, ($3 - $1) / seconds, $4 / 1024; $1 = $2 = $3 = $4 = ""; print }' >> "$work/idle"
}

# Round 0 is not timed, since its first install also reads the release from disk.
for round in $(seq 0 "${1:-3}"); do
    for set in vCurrent None; do
        local_config 1 1
        echo "capabilities: {baselineCapabilitySet: $set}" >> "$dir/install-config.yaml"
        start=$EPOCHREALTIME
        garboard create cluster --log-level error
        if ((round == 0)); then measure_idle "$set"; else echo "$set $start $EPOCHREALTIME" >> "$work/times"; fi
        garboard destroy cluster --yes --log-level error
    done
done
awk '{ printf "%-9s %5.1f s\n", $1, $3 - $2; sum[$1] += $3 - $2 } END { printf "Ratio %.2f (target 1.2)\n", sum["vCurrent"] / sum["None"] }' "$work/times"
cat "$work/idle"
