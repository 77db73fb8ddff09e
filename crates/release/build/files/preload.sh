#!/bin/sh
# The seed of the one boot that a release's build makes: unpacks the images into containerd's root.
# /run/seed/images has a line for each image: its name, its archive and the archive's digest.
exec >/dev/console 2>&1
trap 'systemctl poweroff --force' EXIT
set -eu
export PATH="/opt/garboard/bin:$PATH" CONTAINERD_NAMESPACE=k8s.io

modprobe -a overlay vxlan veth br_netfilter nf_tables nft_nat nft_masq nft_ct nft_chain_nat
kubelet --version

printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >/run/containerd.toml
containerd --config /run/containerd.toml --root /var/lib/garboard/containerd --log-level error &
containerd=$!
until [ -S /run/containerd/containerd.sock ]; do
    kill -0 "$containerd"
    sleep 0.1
done
# It must have loaded the C library that it came with, not the host's.
grep -q /opt/garboard/lib/libc.so "/proc/$containerd/maps"

mkdir -p /var/lib/garboard/images
while read -r name archive digest; do
    ctr images import --snapshotter overlayfs "/opt/garboard/$archive"
    ctr images label "$name" io.cri-containerd.pinned=pinned
    ctr images label "${name%:*}:latest" io.cri-containerd.pinned=pinned
    : >"/var/lib/garboard/images/$digest"
done </run/seed/images

# An image whose program cannot start should fail the build, not a cluster.
try() {
    image=$1 && shift
    ctr run --rm --seccomp "garboard.local/$image:latest" "$image" "$@" </dev/null
}
try pause /pause --version
try coredns /coredns -version
try traefik /traefik version
try registry /registry --version
try tools sh -c true
kill "$containerd"
wait "$containerd"

# Every guest made from this disk must get an identity and a journal of its own.
journalctl --relinquish-var
rm -rf /var/log/journal/*
: >/etc/machine-id
sync
echo "images preloaded"
