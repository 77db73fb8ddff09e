//! Tells the lines of the platform from those of a user's pod or of some other program on the host.

use std::sync::LazyLock;

use garboard_evidence::{Record, Source};

use crate::graph::program::Program;
use crate::graph::speaker::Speaker;
use crate::language::pattern::Pattern;
use crate::language::subject::Subject;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Also where nothing tells.
    #[default]
    Platform,
    /// By or about a pod that no install needs.
    Workload,
    /// By a program that has no part in an install, or that does not say such things.
    Stranger,
}

/// Parts of the names of programs that set a host up or run it, beyond the components.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "agent", "ansible", "apt", "assisted", "audit", "boot", "cloud", "cluster", "coreos", "dnf", "dracut", "firewalld", "garboard",
    "init", "install", "iscsi", "k0s", "k3s", "kernel", "kube", "libvirt", "machined", "microshift", "mount", "named",
    "openshift", "operator", "ostree", "podman", "python", "qemu", "rancher", "render", "rke2", "service", "snap", "sshd", "sudo",
    "systemd", "talos", "unknown", "vitals", "yum",
];

/// As the kubelet, the runtime and the controllers name the pod or the workload that a message is about.
/// Each comes after words that a line must have, which are quicker to look for.
static ABOUT: LazyLock<[(&str, Pattern); 5]> = LazyLock::new(|| {
    [
        ("pod", r#"(?-i)\bpod[= ]"?(?<namespace>[a-z0-9-]+)/(?<name>[a-z0-9.-]+)"#.into()),
        ("sync ", r#"(?-i)\bsync "?(?<namespace>[a-z0-9-]+)/(?<name>[a-z0-9.-]+)"#.into()),
        ("pod", r#"(?-i)\bpod[= ]"?(?<name>[a-z0-9.-]+)_(?<namespace>[a-z0-9-]+)\("#.into()),
        (" failed with", r#"[ "](?<namespace>[a-z0-9-]+)/(?<name>[a-z0-9.-]+) failed with"#.into()),
        (
            "Metadata{",
            r"Metadata\{Name:(?<name>[a-z0-9.-]+),Uid:[\w-]+,Namespace:(?<namespace>[a-z0-9-]+)"
                .into(),
        ),
    ]
});

impl Origin {
    pub fn of(record: &Record, source: &Source) -> Self {
        let unit = record.unit.unwrap_or_default();
        let speaker = unit
            .split_once(['/', '_'])
            .filter(|_| record.pid.is_none() || source.unit.as_deref() == Some(unit));
        let about = || {
            let mut found = ABOUT
                .iter()
                .filter(|(words, _)| record.message.contains(words))
                .map(|(_, pattern)| pattern.groups(record.message, 0));
            let pod = found.find_map(|groups| groups.get("namespace").zip(groups.get("name")));
            pod.filter(|words| *words != ("affinity", "anti-affinity"))
        };
        if speaker.into_iter().chain(about()).any(|(namespace, name)| is_workload(namespace, name))
        {
            return Self::Workload;
        }
        // The cluster's registry holds users' images, and logs each request that it refuses.
        if unit.contains("image-registry") && is_refusal(record.message) {
            return Self::Workload;
        }
        // The runtime does not say for which pod it pulls an image.
        let is_runtime = record.message.contains("image")
            && Program::named(unit)
                .place
                .is_some_and(|place| place.speaker == Speaker::ContainerRuntime);
        let image = is_runtime.then(|| Subject::Image.in_line(record.message, 0..0)).flatten();
        if image.is_some_and(|image| !is_platforms_image(image)) {
            return Self::Workload;
        }
        // A file that holds one program's log was collected for a reason.
        let is_among_others =
            record.pid.is_some() && record.host.is_some() && source.unit.as_deref() != Some(unit);
        if is_among_others && !is_part_of_a_host(unit) { Self::Stranger } else { Self::Platform }
    }
}

fn is_refusal(message: &str) -> bool {
    message.contains("http.response.status=4")
}

fn is_platforms_image(image: &str) -> bool {
    const WORDS: [&str; 10] = [
        "pause",
        "kube",
        "k8s",
        "openshift",
        "okd",
        "ocp",
        "release",
        "rancher",
        "sidero",
        "garboard",
    ];
    WORDS.iter().any(|word| image.contains(word))
        || Program::named(image.rsplit('/').next().unwrap_or(image)).place.is_some()
}

pub fn is_workload(namespace: &str, name: &str) -> bool {
    let is_platforms = namespace.is_empty()
        || ["openshift", "kube-", "garboard", "assisted"]
            .iter()
            .any(|start| namespace.starts_with(start))
        || ["-system", "-operator"].iter().any(|end| namespace.ends_with(end));
    !is_platforms && Program::named(&format!("{namespace}/{name}")).place.is_none()
}

fn is_part_of_a_host(unit: &str) -> bool {
    let unit = unit.to_ascii_lowercase();
    // Installers work through shells and scripts of any name, and a container's has its pod's in it.
    unit.is_empty()
        || unit.contains('_')
        || unit.ends_with("sh")
        || SYSTEM.iter().any(|word| unit.contains(word))
        || Program::named(&unit).place.is_some()
}
