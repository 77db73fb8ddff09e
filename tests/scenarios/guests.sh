# shellcheck shell=bash
# Bare Debian guests that stand in for a user's servers. Source this instead of lib.sh: it
# restarts the scenario in a network namespace of its own, which has no way out.
#
# The scenario is 192.0.2.1, on the bridge `lan`. A guest has sshd, and the user `admin` with sudo.
# GUEST_CPUS is each guest's processors: emulation collapses when they outnumber the machine's.
# GUEST_CODE_CACHE is the MiB of translated code that QEMU keeps. When they are full, it translates everything afresh.
# GUEST_BOOT is shell code that each guest runs as it boots.
# GUEST_KUBERNETES is a further version whose release the scenario needs.

if [[ -z ${IN_SCENARIO_NETWORK:-} ]]; then
    # These may need the outside, on a first run.
    binary=${GARBOARD:-$(dirname "${BASH_SOURCE[0]}")/../../target/release/garboard}
    "$binary" release build || exit
    [[ -z ${GUEST_KUBERNETES:-} ]] || "$binary" release build --kubernetes "$GUEST_KUBERNETES" || exit
    for suite in ${GUEST_SUITES:-trixie}; do "$binary" internal bare-guest "$suite" || exit; done
    IN_SCENARIO_NETWORK=1 exec unshare --net bash "$0" "$@"
fi

# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

ip -batch - << END
link set lo up
link add lan address 52:54:00:00:00:01 type bridge
address add 192.0.2.1/24 dev lan
link set lan up
END

[[ -e $work/key ]] || ssh-keygen -q -t ed25519 -N '' -f "$work/key"
export GARBOARD_SSH_CONFIG=$work/ssh_config
cat > "$GARBOARD_SSH_CONFIG" << END
IdentityFile $work/key
UserKnownHostsFile $work/known_hosts
StrictHostKeyChecking accept-new
LogLevel ERROR
END

# make_guest NAME LAST-OCTET SUITE. Files put in $work/NAME/seed first appear in /run/seed.
make_guest() {
    local guest=$work/$1 image
    image=$(dirname "$("$GARBOARD" internal bare-guest "$3")")
    mkdir -p "$guest/seed"
    ln -sfn "$image" "$guest/image"
    echo "$2" > "$guest/octet"
    cp "$work/key.pub" "$guest/seed/"
    cat > "$guest/seed/boot.sh" << END
echo $1 > /proc/sys/kernel/hostname
echo 4000000 > /proc/1/timerslack_ns
${GUEST_BOOT:-}
printf 'address add 192.0.2.$2/24 dev eth0\nlink set eth0 up\n' | ip -batch -
[ ! -e /home/admin ] || exit 0
echo $1 > /etc/hostname
echo '192.0.2.$2 $1' >> /etc/hosts
echo 'admin:*:1000:1000::/home/admin:/bin/sh' >> /etc/passwd
echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin
mkdir -p /root/.ssh /home/admin/.ssh
tee /root/.ssh/authorized_keys < /run/seed/key.pub > /home/admin/.ssh/authorized_keys
END
    mkfs.ext4 -q -F -O ^has_journal -d "$guest/seed" "$guest/seed.img" "$(($(du -sm "$guest/seed" | cut -f1) * 11 / 10 + 8))M" > /dev/null
    qemu-img create -q -f qcow2 -F raw -b "$image/root.raw" "$guest/disk.qcow2" 20G
}

# power_on NAME
power_on() {
    local guest=$work/$1 cpus=${GUEST_CPUS:-1} threads=single
    ((cpus == 1)) || threads=multi
    if ! ip link show dev "$1" &> /dev/null; then
        ip tuntap add dev "$1" mode tap
        ip link set dev "$1" master lan up
    fi
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1 qemu-system-x86_64 -nodefaults -display none -daemonize -pidfile "$guest/pid" \
        -machine q35,sata=off,smbus=off,usb=off,vmport=off -accel "tcg,thread=$threads,tb-size=${GUEST_CODE_CACHE:-1024}" -cpu Westmere,+rdrand \
        -smp "$cpus" -m "${GUEST_MEMORY:-3072}" -kernel "$guest/image/vmlinux" -initrd "$guest/image/initrd" \
        -append "console=ttyS0 quiet TERM=dumb i8042.nokbd i8042.noaux audit=0 lsm=landlock,yama cryptomgr.notests
            no_timer_check noreplace-smp mitigations=off init_on_alloc=0 tsc=reliable norandmaps maxcpus=1" \
        -drive "if=virtio,format=qcow2,file=$guest/disk.qcow2" -drive "if=virtio,format=raw,readonly=on,file=$guest/seed.img" \
        -device virtio-rng-pci -chardev "file,id=console,append=on,path=$guest/console.log" -serial chardev:console \
        -netdev "tap,id=net,script=no,downscript=no,ifname=$1" \
        -device "virtio-net-pci,netdev=net,romfile=,mac=52:54:00:00:01:$(printf %02x "$(< "$guest/octet")")"
}

# cut_power NAME
cut_power() {
    local pid
    pid=$(< "$work/$1/pid")
    rm "$work/$1/pid"
    kill -KILL "$pid"
    tail --pid "$pid" --sleep-interval 0.1 -f /dev/null
}

# on NAME COMMAND...: runs it as root.
on() { ssh -F "$GARBOARD_SSH_CONFIG" -o BatchMode=yes -o ConnectTimeout=20 "root@192.0.2.$(< "$work/$1/octet")" "${@:2}"; }

cut_all_power() {
    local file
    for file in "$work"/*/pid; do
        [[ ! -e $file ]] || cut_power "$(basename "$(dirname "$file")")"
    done
}

# A guest that has left the network may have said why.
show_consoles() { ((status == 0)) || tail -v -n 20 "$work"/*/console.log; }
cleanups+=(show_consoles cut_all_power)
