# shellcheck shell=bash disable=SC2154
# The web console, in a real browser. It needs the users and the projects of developer.sh, and drains a node.

in_browser() {
    command -v "${CHROMIUM:-chromium}" > /dev/null || { echo "SKIPPED the browser test: install chromium, or set CHROMIUM" && return; }
    CONSOLE=$(ann whoami --show-console) CLUSTER=$dir node --test-reporter spec "$repository/tests/console/live-$1.test.js"
}

step "The install and oc give the console's address"
equals "$server/console/" ann whoami --show-console
prints "Access the web console here: $server/console/" cat "$dir/.openshift_install.log"

step "A developer and an administrator do their jobs in the console"
in_browser developer
in_browser administrator
within 240 garboard status

step "With the pod network broken, the console says why"
(
    # shellcheck source=tests/scenarios/drills/lib.sh
    source "$repository/tests/scenarios/drills/lib.sh"
    is_new='' replace_plugin 'kill -SEGV $$'
    in_browser broken
    restore_plugin
)
within 240 garboard status
