#!/bin/bash
# The README's first command, `scripts/up`, at this commit and at another. Each starts with no compiled code, no downloaded
# crate and no release. The system's packages and Rust are installed beforehand, since only the first would pay for them.
#
#   first-command.sh [COMMIT]    default: 1f00ec1
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
"$repository/scripts/setup"
work=$(mktemp -d)

# time_up COMMIT: prints the seconds.
time_up() (
    mkdir -p "$work/$1"/{cluster,cargo}
    cd "$work/$1"
    git -C "$repository" archive "$1" | tar -xf -
    # It may name a mirror.
    cp "${CARGO_HOME:-$HOME/.cargo}"/config.toml cargo/ 2> /dev/null || true
    export CARGO_HOME=$PWD/cargo GARBOARD_CACHE_DIR=$PWD/cache
    cat > cluster/install-config.yaml << END
apiVersion: v1
metadata: {name: demo}
baseDomain: example.test
platform: {local: {egress: false}}
END
    # Not `destroy`, whose flags differ between commits.
    trap 'target/*/garboard stop cluster --dir cluster >&2' EXIT
    SECONDS=0
    scripts/up >&2
    echo "$SECONDS"
)

shopt -s inherit_errexit
ours=$(time_up HEAD)
other=$(time_up "${1:-1f00ec1}")
rm -rf "$work"
awk "BEGIN { printf \"This commit: %d s. ${1:-1f00ec1}: %d s. Ratio: %.2f\n\", $ours, $other, $ours / $other }"
