#!/bin/bash
# Kubernetes' own conformance tests, as Debian 12's source package has them: those of 1.20. It certifies nothing.
# On two cores without KVM it takes about an hour.
#
#   conformance.sh [--resume]    --resume leaves out the tests that passed in the earlier runs
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/scenarios/images-lib.sh
source "$(dirname "$0")/images-lib.sh"

here=$repository/tests/scenarios/conformance
suite=$(realpath "$repository/target")/conformance
PATH=/usr/lib/go-1.19/bin:$PATH

step "The suite is built"
# shellcheck source=tests/scenarios/conformance/suite.sh
source "$here/suite.sh"

step "A cluster with two workers gets the images"
local_config 1 2
# Today's suite labels its namespaces for Pod Security. This one is older than that.
echo 'components: {apiServer: {extraArgs: {disable-admission-plugins: PodSecurity}}}' >> "$dir/install-config.yaml"
garboard create cluster --timeout 10m
garboard image load "$suite/images.tar"

[[ ${1:-} == --resume ]] || rm -rf "$suite/logs"
mkdir -p "$suite/logs"

# outcomes PASSED|FAILED: the tests' names.
outcomes() { grep -rho "{\"msg\":\"$1 .*" "$suite/logs" | jq -r '.msg | sub("^\\w+ "; "")' | sort -u || true; }
skips() { grep -v '^#' "$here/skips.txt"; }

# run_tests AT-ONCE FOCUS [SKIP]: a test gets a second try, since emulated nodes miss some of the suite's deadlines.
run_tests() {
    local done_with
    done_with=$({ skips | cut -f1 && outcomes PASSED; } | sed 's/[][().*+?^$|{}\\]/\\&/g' | paste -sd'|')
    KUBE_TEST_REPO_LIST=$here/registries.yaml "$suite/ginkgo" -noColor -flakeAttempts 2 -nodes "$1" \
        -focus "$2" -skip "$done_with${3:+|$3}" "$suite/e2e.test" -- \
        --provider skeleton --kubeconfig "$KUBECONFIG" --kubectl-path "$release/programs/bin/kubectl" \
        --e2e-verify-service-account=false --dump-logs-on-failure=false --disable-log-dump > "$suite/logs/$EPOCHSECONDS.log" 2>&1
}

status=0
step "The tests that can share the cluster"
run_tests 6 '\[Conformance\]' '\[Serial\]' || status=1
step "The tests that need it alone"
run_tests 1 '\[Serial\].*\[Conformance\]' || status=1

step "$(count outcomes PASSED) tests have passed. These were skipped"
skips
step "These failed at first, and then passed"
comm -12 <(outcomes FAILED) <(outcomes PASSED)
step "These failed"
comm -23 <(outcomes FAILED) <(outcomes PASSED) | { grep -vFf <(skips | cut -f1) || true; }
((status == 0)) || fail "the logs are in $suite/logs"
within 300 garboard status
