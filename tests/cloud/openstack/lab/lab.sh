#!/bin/bash
# OpenStack's real services, from Debian's packages, in a root of their own under target/.
#
#   lab.sh build             makes the root and its databases, unless they are there
#   lab.sh start LOGS        runs the services on this network namespace's loopback, from fresh databases, until killed
#   lab.sh client WORD...    runs the `openstack` client
set -euo pipefail
here=$(realpath "$(dirname "$0")")
root=$(realpath -m "$here/../../../../target/openstack-root")

# The mounts and the processes end with the namespaces.
enter() {
    # shellcheck disable=SC2016
    exec unshare --mount --pid --fork --kill-child "${@:3}" sh -ec '
        mount -t proc proc "$1/proc"
        for folder in dev/mapper dev/shm run tmp; do mount -t tmpfs tmpfs "$1/$folder"; done
        mount --bind -o ro "$2" "$1/lab"
        mount --bind "$4" "$1/var/log/lab"
        exec env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 chroot "$1" /lab/inside.sh "$3"' - "$root" "$here" "$1" "$2"
}

install_packages() {
    local python=/usr/lib/python3/dist-packages
    # Compiling every module would take longer than all else. Of the unit tests, Cinder's fake driver needs one file.
    # shellcheck disable=SC2016
    mmdebstrap --variant=essential --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt="path-exclude=$python/*/tests/unit/*" --dpkgopt="path-include=$python/cinder/tests/unit/brick*" \
        --essential-hook='chroot "$1" sh -c "dpkg-divert --quiet --no-rename /usr/bin/py3compile && ln -s true /usr/bin/py3compile"' \
        --include=mariadb-server,iproute2,nova-common,neutron-common,glance-common,cinder-common \
        --include="$(echo python3-{pymysql,keystone,nova,neutron,glance,placement,cinder,octavia,openstackclient,octaviaclient})" \
        trixie "$1" "${GARBOARD_DEBIAN_MIRROR:-http://deb.debian.org/debian}"
}

case ${1:-} in
build)
    if [[ ! -e $root ]]; then
        mkdir -p "$(dirname "$root")"
        rm -rf --one-file-system "$root.partial"
        install_packages "$root.partial"
        mv "$root.partial" "$root"
    fi
    mkdir -p "$root/dev/mapper" "$root/lab" "$root/var/log/lab"
    [[ -e $root/var/lib/lab ]] || enter migrate "$root/var/log/lab" --net
    ;;
start) enter serve "$2" ;;
client) exec chroot "$root" openstack "${@:2}" ;;
*) sed -n '2,6s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
