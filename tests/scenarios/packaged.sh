#!/bin/bash
# Garboard, installed outside the checkout in one of the ways that it ships, installs a cluster.
#
#   packaged.sh git|package|deb|tarball
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"
prefix=$work/installed

cargo_install() { (cd "$work" && cargo install --quiet --debug --target-dir "$work/target" --root "$prefix" "$@"); }

from_git() { cargo_install --git "file://$repository" --rev "$(git -C "$repository" rev-parse HEAD)" --locked garboard; }

from_package() {
    local crate library patches=()
    (cd "$repository" && cargo package --quiet --workspace --no-verify --allow-dirty --target-dir "$work/packaged")
    mkdir "$work/crates"
    for crate in "$work"/packaged/package/*.crate; do tar -xzf "$crate" -C "$work/crates"; done
    # The libraries are in no registry, so their packages stand in for one.
    for library in "$work"/crates/garboard-[a-z]*; do
        patches+=(--config "patch.crates-io.$(basename "${library%-*}").path='$library'")
    done
    cargo_install --path "$work"/crates/garboard-[0-9]* "${patches[@]}"
}

# Into a root of its own, which has none of what the package depends on.
from_deb() {
    "$repository/scripts/package" "$work/packages"
    apt-get install --simulate --quiet --no-install-recommends "$work"/packages/*.deb > /dev/null
    mkdir -p "$prefix"/var/lib/dpkg/{info,updates}
    dpkg --root "$prefix" --log /dev/null --force-depends --path-include '*' --install "$work"/packages/*.deb
    prefix=$prefix/usr
    has_completions_and_manual
}

from_tarball() {
    "$repository/scripts/package" "$work/packages"
    mkdir "$prefix"
    tar -xzf "$work"/packages/*.tar.gz -C "$prefix" --strip-components 1
    has_completions_and_manual

    step "It needs no C library, and none of the host's modules to look up a name"
    install -D {,"$prefix"}/etc/ssl/certs/ca-certificates.crt
    echo 'hosts: absent [UNAVAIL=return] files' > "$prefix/etc/nsswitch.conf"
    echo '127.0.0.1 api.example.test' > "$prefix/etc/hosts"
    echo '{"clusters": [{"name": "a", "cluster": {"server": "http://api.example.test:1"}}], "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}]}' > "$prefix/kubeconfig"
    echo 'write /var/lib/etcd/member/wal/0.tmp: no space left on device' > "$prefix/etcd.log"
    prints '^Cause: .*(disk|full)' chroot "$prefix" /bin/garboard analyze /etcd.log
    prints 'Connection refused' sh -c "chroot '$prefix' /bin/garboard analyze --kubeconfig /kubeconfig || true"
}

has_completions_and_manual() {
    prints 'Install a cluster|dry.{1,2}run' zcat "$prefix/share/man/man1/garboard-create-cluster.1.gz"
    prints 'create' zcat "$prefix/share/man/man1/garboard.1.gz"
    # shellcheck disable=SC2016
    equals destroy bash -c 'source "$0"; COMP_WORDS=(garboard destr) COMP_CWORD=1; _garboard garboard destr garboard; echo "$COMPREPLY"' \
        "$prefix/share/bash-completion/completions/garboard"
}

"from_$1"
GARBOARD=$prefix/bin/garboard

step "It names what this machine lacks"
exits_printing 4 'lacks qemu-system-x86_64.*apt-get install qemu-system-x86' env PATH=/nonexistent "$GARBOARD" create cluster --dir "$work/lacking"

step "It installs a cluster"
local_config 1 1
garboard create cluster --timeout 8m
garboard status
