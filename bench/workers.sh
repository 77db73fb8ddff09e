#!/bin/bash
# How a local install's time grows with its workers, and how long the same cluster takes to start again.
#
#   workers.sh [COUNT...]    default: three rounds of 1 and 5
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/../tests/scenarios/lib.sh"

seconds() {
    local start=$EPOCHREALTIME
    garboard "$@" --log-level warn
    awk "BEGIN { printf \"%.1f\", $EPOCHREALTIME - $start }"
}

shopt -s inherit_errexit
(($#)) || set -- 1 5 1 5 1 5
for workers; do
    local_config 1 "$workers"
    install=$(seconds create cluster)
    echo "$workers workers: installed in $install s"
    if ((workers == 1)); then
        garboard stop cluster --log-level warn
        restart=$(seconds start cluster)
        echo "$workers workers: started again in $restart s"
    fi
    garboard destroy cluster --yes --log-level warn
done
