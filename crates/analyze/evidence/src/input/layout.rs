//! What a path says about a file, in the layouts of log bundles, must-gathers, Insights archives and Prow.

use super::source::{ContainerRun, Source};

/// Folders that stand at the top of a bundle.
const TOP_FOLDERS: [&str; 17] = [
    "bootstrap",
    "cluster-scoped-resources",
    "config",
    "containers",
    "control-plane",
    "etcd_info",
    "events",
    "host_service_logs",
    "namespaces",
    "network_logs",
    "nodes",
    "pods",
    "rendered-assets",
    "resources",
    "serial",
    "unit-status",
    "workers",
];

/// Files that hold settings, keys or programs. Text in them that looks like an error never happened.
pub fn is_inert(name: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        ".openshift_install_state.json",
        ".ign",
        ".tfstate",
        ".tfvars.json",
        ".html",
        ".crt",
        ".key",
        ".pem",
        "kubeconfig",
        "kubeadmin-password",
        "config/metrics",
        ".inspect",
        ".DS_Store",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name
            .split('/')
            .any(|folder| matches!(folder, ".git" | "rendered-assets" | "configmaps" | "__MACOSX"))
}

pub fn source(index: usize, name: &str) -> Source {
    let parts: Vec<&str> = name.split('/').collect();
    let (file, folders) =
        parts.split_last().map_or(("", &[][..]), |(file, folders)| (*file, folders));
    let stem = file.trim_end_matches(".gz").trim_end_matches(".log").trim_end_matches(".txt");
    // People keep their own notes in folders of these names too.
    let is_loose = folders.last() == Some(&"config") && !file.ends_with(".json");
    let top = folders.iter().position(|folder| TOP_FOLDERS.contains(folder)).filter(|_| !is_loose);
    let named = folders.iter().position(|folder| {
        ["log-bundle", "expanded-log-bundle", "must-gather", "agent-gather"]
            .iter()
            .any(|prefix| folder.starts_with(prefix))
    });
    let inside = &folders[top.unwrap_or(folders.len())..];
    let host = match inside {
        ["bootstrap", ..] | ["unit-status"] => Some("bootstrap"),
        ["control-plane" | "workers" | "nodes", host, ..] => Some(*host),
        [] if folders.last() == Some(&"service-logs") => folders.iter().rev().nth(1).copied(),
        ["serial"] => Some(stem.trim_end_matches("-serial")),
        _ => None,
    };
    let unit = match inside {
        ["namespaces", namespace, "pods", pod, ..] | ["config", "pod", namespace, "logs", pod] => {
            Some(format!("{namespace}/{pod}"))
        }
        [.., "journals"] | [.., "unit-status"] if stem != "journal" => {
            Some(stem.trim_end_matches(".service").into())
        }
        // As a node links them in /var/log/containers.
        ["containers"] if stem.matches('_').count() == 2 => stem
            .split_once('_')
            .and_then(|(pod, rest)| Some(format!("{}/{pod}", rest.split_once('_')?.0))),
        [_, .., "containers" | "pods"] => {
            Some(stem.rsplit_once('-').map_or(stem, |(name, _id)| name).into())
        }
        // As `talosctl support` keeps them.
        [] if folders.last() == Some(&"service-logs") => {
            Some(if stem == "cri" { "containerd" } else { stem }.into())
        }
        [] if folders.iter().rev().nth(1) == Some(&"kubernetes-logs") => folders
            .last()
            .map(|namespace| format!("{namespace}/{}", stem.trim_end_matches("-exited"))),
        ["pods"] => Some(stem.splitn(3, '_').take(2).collect::<Vec<_>>().join("/")),
        // As a node keeps them in /var/log/pods.
        ["pods", pod, _container] if pod.matches('_').count() == 2 => {
            Some(pod.splitn(3, '_').take(2).collect::<Vec<_>>().join("/"))
        }
        _ => None,
    };
    let of_talos =
        folders.iter().position(|folder| matches!(*folder, "service-logs" | "kubernetes-logs"));
    Source {
        index,
        name: name.to_owned(),
        bundle: named.map(|at| at + 1).or(top).or(of_talos).map(|end| folders[..end].join("/")),
        host: host.map(str::to_owned),
        unit,
        previous: stem.contains("previous"),
        container: container_run(inside, file),
    }
}

/// `inside` are the folders from the bundle's top on.
fn container_run(inside: &[&str], file: &str) -> Option<ContainerRun> {
    let stem = file.trim_end_matches(".gz").strip_suffix(".log")?;
    let words: Vec<_> = stem.split('_').collect();
    let (namespace, pod, container, number) = match (inside, words.as_slice()) {
        (["namespaces", namespace, "pods", pod, container, ..], _)
        | (["config", "pod", namespace, "logs", pod], [container, ..])
        | (["pods"], [namespace, pod, container, ..]) => (*namespace, *pod, *container, None),
        ([_, .., "containers"], [namespace, pod, numbered]) => {
            let (container, number) = numbered.rsplit_once('-')?;
            (*namespace, *pod, container, number.parse().ok())
        }
        (["pods", folder, container], _) => {
            let mut names = folder.split('_');
            (names.next()?, names.next()?, *container, stem.parse().ok())
        }
        _ => return None,
    };
    let [namespace, pod, container] = [namespace, pod, container].map(str::to_owned);
    Some(ContainerRun { namespace, pod, container, number })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_hosts_and_units() {
        for (name, host, unit) in [
            ("log-bundle-1/workers/w-0/journals/kubelet.log", Some("w-0"), Some("kubelet")),
            ("b/bootstrap/containers/etcd-0a1b.log", Some("bootstrap"), Some("etcd")),
            ("serial/w-1.log", Some("w-1"), None),
            ("x/namespaces/ns/pods/p-1/c/c/logs/current.log", None, Some("ns/p-1")),
            ("gather-extra/pods/ns_p-1_c.log.gz", None, Some("ns/p-1")),
            ("var/log/pods/ns_p-1_0a1b/c/0.log", None, Some("ns/p-1")),
            ("notes.txt", None, None),
        ] {
            let source = source(0, name);
            assert_eq!((source.host.as_deref(), source.unit.as_deref()), (host, unit), "{name}");
        }
    }

    #[test]
    fn paths_name_a_pods_container_and_its_run() {
        for (name, number) in [
            ("b/workers/w-0/containers/ns_p-1_c-d-2.log", Some(2)),
            ("var/log/pods/ns_p-1_0a1b/c-d/2.log", Some(2)),
            ("x/namespaces/ns/pods/p-1/c-d/c-d/logs/previous.log", None),
            ("gather-extra/pods/ns_p-1_c-d_previous.log.gz", None),
            ("config/pod/ns/logs/p-1/c-d_current.log", None),
        ] {
            let [namespace, pod, container] = ["ns", "p-1", "c-d"].map(String::from);
            let run = ContainerRun { namespace, pod, container, number };
            assert_eq!(source(0, name).container, Some(run), "{name}");
        }
        assert_eq!(source(0, "x/namespaces/ns/pods/p-1/p-1.yaml").container, None);
    }
}
