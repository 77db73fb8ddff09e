#!/bin/sh
# Makes a stock Debian instance a host, and waits for what is not there yet.
# The cloud's own part defines `get KEY FILE`, and calls `set_up`.
set -eu
umask 077

fetch() {
    until why=$(get "$1" "$2" 2>&1); do
        [ "$why" = "${last:-}" ] || echo "garboard: waiting for $3: $why"
        last=$why
        sleep 3
    done
}

# Takes the digests of the agent and of the programs, and the key of the host's bundle.
set_up() {
    work=$(mktemp -d /var/tmp/garboard.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    fetch "files/$1" agent.tar "the agent"
    fetch "files/$2" programs.tar.zst "the release"
    printf '%s  %s\n' "$1" agent.tar "$2" programs.tar.zst | sha256sum --check --quiet
    umask 022
    mkdir -p /opt/garboard/agent
    tar -xf agent.tar -C /opt/garboard/agent
    /opt/garboard/agent/garboard internal unpack < programs.tar.zst
    echo "$1" > /opt/garboard/agent/digest
    fetch "$3" host.json "this host's bundle"
    /opt/garboard/agent/garboard internal install < host.json > /dev/null
    echo "garboard: the instance is set up"
}
