#!/bin/bash
# Runs tests against a simulated cloud, in a network namespace that has no way out.
#
#   run.sh MODULE...     such as aws.test_contract, gcp.test_drills, aws.test_cluster or aws.benchmark
set -euo pipefail
cd "$(dirname "$0")"
GARBOARD=$(realpath "${GARBOARD:-../../target/release/garboard}")
export GARBOARD

if [[ -z ${IN_SCENARIO_NETWORK:-} ]]; then
    # These may need the outside, on a first run.
    "$GARBOARD" release build
    [[ $* != *.test_cluster* ]] || guests/image.sh
    [[ $* != *openstack.* ]] || openstack/lab/lab.sh build
    IN_SCENARIO_NETWORK=1 exec unshare --net --mount ./run.sh "$@"
fi

ip link set lo up
# Nothing may find the real credentials of whoever runs this.
unset "${!AWS_@}" "${!GOOGLE_@}" "${!GCE_@}" "${!OS_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_EC2_METADATA_DISABLED=true
export CLOUDSDK_CONFIG=/dev/null NO_GCE_CHECK=true OS_CLIENT_CONFIG_FILE=/dev/null OS_CLIENT_SECURE_FILE=/dev/null
[[ $1 == *.benchmark ]] || set -- unittest --verbose "$@"
exec ../../target/python/bin/python -B -u -W ignore -m "$@"
