#!/bin/bash
# Makes the stand-in for a cloud's Debian image in target/cloud-image, unless it is there: Debian 13 with cloud-init, and
# nothing of Garboard's. It differs in the metadata service's address, and in how a disk's serial number is read.
set -euo pipefail
image=$(dirname "$0")/../../../target/cloud-image
[[ ! -e $image/root.raw ]] || exit 0
metadata=http://192.0.2.1:8169
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

mmdebstrap --variant=essential --include=linux-image-cloud-amd64,systemd-sysv,systemd-resolved,udev,dbus \
    --include=cloud-init,curl,ca-certificates,e2fsprogs,iproute2,openssh-server,sudo \
    --essential-hook="mkdir -p '$root/etc/initramfs-tools/conf.d' && echo MODULES=list > '$root/etc/initramfs-tools/conf.d/small'" \
    --essential-hook="printf 'virtio_pci\nvirtio_blk\next4\n' > '$root/etc/initramfs-tools/modules'" \
    --dpkgopt=force-confold trixie "$root" "${GARBOARD_DEBIAN_MIRROR:-http://deb.debian.org/debian}"

put() { install -D -m 644 /dev/stdin "$root/$1"; }
put etc/cloud/cloud.cfg.d/90-clouds.cfg << END
datasource_list: [ConfigDrive, Ec2, GCE]
datasource: {Ec2: {metadata_urls: ["$metadata"]}, GCE: {metadata_url: "$metadata/computeMetadata/v1/"}}
ssh_publish_hostkeys: {enabled: false}
network: {config: disabled}
system_info: {default_user: {name: admin}}
END
put etc/systemd/network/80-dhcp.network << END
[Match]
Type=ether
Kind=!*
[Network]
DHCP=ipv4
LinkLocalAddressing=no
# A program that misses the stand-in fails at once, and sends nothing to the real metadata address.
[Route]
Destination=169.254.0.0/16
Type=unreachable
END
printf '[Manager]\nDefaultEnvironment=AWS_EC2_METADATA_SERVICE_ENDPOINT=%s GCE_METADATA_HOST=%s\n' "$metadata" "${metadata#http://}" |
    put etc/systemd/system.conf.d/metadata.conf
printf '[default]\nec2_metadata_service_endpoint = %s\n' "$metadata" | put root/.aws/config
put etc/udev/rules.d/90-cloud-disks.rules << 'END'
ENV{ID_SERIAL_SHORT}=="vol*", SYMLINK+="disk/by-id/nvme-Amazon_Elastic_Block_Store_$env{ID_SERIAL_SHORT}"
ENV{ID_SERIAL_SHORT}=="pv-*", SYMLINK+="disk/by-id/google-$env{ID_SERIAL_SHORT}"
END
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
chroot "$root" systemctl enable systemd-networkd
rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/hostname"
: > "$root/etc/machine-id"

mkdir -p "$image"
cp "$root"/boot/vmlinuz-* "$image/vmlinuz"
cp "$root"/boot/initrd.img-* "$image/initrd"
mkfs.ext4 -q -F -d "$root" "$image/partial.raw" 20G
mv "$image/partial.raw" "$image/root.raw"
