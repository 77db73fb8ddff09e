//! What every release takes from Debian, and how its guest is set up.

use crate::recipe::Pin;

/// Raise this when the build's code changes what it makes. The data here and in `files/` is
/// part of the recipe's digest already.
pub const REVISION: u32 = 1;

/// Debian's archive keys, for machines whose own copy is missing or older than trixie.
pub fn debian_keyring() -> Pin {
    Pin {
        path: "pool/main/d/debian-archive-keyring/debian-archive-keyring_2025.1_all.deb".into(),
        size: 179_244,
        sha256: "9ea7778e443144ca490668737a8ab22dd3e748bb99e805e22ec055abeb3c7fac".into(),
    }
}

/// The packages whose programs go into the tree and the images.
pub const DEBIAN_PROGRAMS: &[&str] = &[
    "busybox-static",
    "catatonit",
    "containerd",
    "docker-registry",
    "etcd-client",
    "etcd-server",
    "haproxy",
    "iproute2",
    "iptables",
    "keepalived",
    "libseccomp2",
    "nftables",
    "prometheus",
    "prometheus-alertmanager",
    "prometheus-node-exporter",
];

/// Only a recent mke2fs can fill a disk from a tar, which keeps the files' owners without privilege.
pub const DEBIAN_BUILD_TOOLS: &[&str] = &["e2fsprogs", "libarchive13t64"];

/// Programs that run wherever the tree lies, through a wrapper.
pub const WRAPPED_PROGRAMS: &[&str] = &[
    "usr/bin/etcd",
    "usr/bin/etcdctl",
    "usr/bin/etcdutl",
    "usr/sbin/haproxy",
    "usr/bin/ip",
    "usr/sbin/bridge",
    "usr/sbin/nft",
    "usr/sbin/keepalived",
    "usr/bin/prometheus",
    "usr/bin/prometheus-alertmanager",
    "usr/bin/prometheus-node-exporter",
];

pub const ALERTMANAGER_TEMPLATES: &str = "usr/share/prometheus/alertmanager";
/// Files without which a program does not start, and where in the tree it finds each.
pub const PROGRAM_DATA: &[(&str, &str)] = &[
    ("usr/share/prometheus/alertmanager/default.tmpl", "lib/alertmanager/default.tmpl"),
    ("usr/share/prometheus/alertmanager/email.tmpl", "lib/alertmanager/email.tmpl"),
    ("etc/keepalived/keepalived.config-opts", "bin/keepalived.config-opts"),
];

/// One program with many names. The portmap plugin and the kubelet call it.
pub const IPTABLES: &str = "usr/sbin/xtables-nft-multi";
pub const IPTABLES_NAMES: &[&str] = &[
    "iptables",
    "iptables-save",
    "iptables-restore",
    "ip6tables",
    "ip6tables-save",
    "ip6tables-restore",
];

/// Programs that execute `/proc/self/exe`, which under a wrapper would be the loader.
pub const ANCHORED_PROGRAMS: &[&str] =
    &["usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr"];
/// The programs from conda-forge that load libraries, and are anchored too.
pub const ANCHORED_CONDA_PROGRAMS: &[&str] = &["kubelet", "runc"];

/// Every guest's packages. The hook removes the three decompressors once it has used them.
pub const SYSTEM_PACKAGES: &[&str] = &[
    "apt",
    "ca-certificates",
    "dbus",
    "e2fsprogs",
    "iproute2",
    "kmod",
    "netbase",
    "openssh-server",
    "procps",
    "systemd",
    "systemd-sysv",
    "lz4",
    "xz-utils",
    "zstd",
];

pub const EXTRACT_HOOK: &str = include_str!("../../files/extract-hook.sh");
pub const SYSTEM_HOOK: &str = include_str!("../../files/system-hook.sh");
pub const WRAPPER: &str = include_str!("../../files/wrapper.sh");
pub const PRELOAD: &str = include_str!("../../files/preload.sh");
pub const INIT: &str = include_str!("../../files/guest/init");

/// Files that every guest gets, in place of any that Debian has.
pub const GUEST_FILES: &[(&str, &str)] = &[
    ("etc/hostname", "localhost\n"),
    ("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"),
    ("etc/machine-id", ""),
    ("etc/resolv.conf", ""),
    ("etc/ssh/sshd_config.d/guest.conf", include_str!("../../files/guest/sshd.conf")),
    ("etc/systemd/journald.conf.d/guest.conf", include_str!("../../files/guest/journald.conf")),
    ("etc/systemd/system/grow-root.service", include_str!("../../files/guest/grow-root.service")),
    (
        "etc/systemd/system/power-button.service",
        include_str!("../../files/guest/power-button.service"),
    ),
    ("etc/systemd/system/seed.service", include_str!("../../files/guest/seed.service")),
    (
        "etc/systemd/system/ssh.service.d/guest.conf",
        include_str!("../../files/guest/ssh-service.conf"),
    ),
];

/// All that starts at boot, with the directory of its unit. Under emulation each unit costs time.
pub const GUEST_UNITS: &[(&str, &str, &str)] = &[
    ("sysinit.target", ADDED, "seed.service"),
    ("sysinit.target", DEBIAN, "systemd-journald.service"),
    ("sysinit.target", DEBIAN, "systemd-journal-flush.service"),
    ("sysinit.target", DEBIAN, "systemd-modules-load.service"),
    ("sysinit.target", DEBIAN, "systemd-sysctl.service"),
    ("sockets.target", DEBIAN, "dbus.socket"),
    ("sockets.target", DEBIAN, "ssh.socket"),
    ("sockets.target", DEBIAN, "systemd-journald-dev-log.socket"),
    ("multi-user.target", ADDED, "grow-root.service"),
    ("multi-user.target", ADDED, "power-button.service"),
];
const ADDED: &str = "/etc/systemd/system";
const DEBIAN: &str = "/usr/lib/systemd/system";

/// A file whose path contains one of these stays out of a guest.
pub const GUEST_OMISSIONS: &[&str] = &[
    // What would start units other than GUEST_UNITS.
    ".wants/",
    "/system-generators/",
    "system/tmp.mount",
    "etc/modules-load.d/modules.conf",
    // What no two guests may share.
    "etc/ssh/ssh_host_",
    "var/lib/dbus/machine-id",
    // What only a person at a full system reads.
    "usr/share/man/",
    "usr/share/locale/",
];
