//! Collects a cluster's evidence into a [`Bundle`], without needing its API or a pod.
//!
//! [`gather`] takes everything once. A [`Follower`] takes what is new, for an install that is
//! still running. [`read_cluster`] reads any cluster through a kubeconfig.

mod api;
mod bundle;
mod follower;
mod host;
mod kubeconfig;
mod secrets;
mod sources;

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use futures::StreamExt;

pub use bundle::{Bundle, Channel, HostRecord};
pub use follower::Follower;

pub use kubeconfig::{look_at_cluster, read_cluster};
pub use secrets::Secrets;
pub use sources::{Sources, Workstation};

/// How many hosts are asked at once. Dead hosts in one batch share one wait.
const FAN_OUT: usize = 64;
const LOG_TAIL: u64 = 4 << 20;

/// Never fails: what cannot be had is listed in the bundle.
pub async fn gather(sources: &Sources) -> Bundle {
    let visits = futures::stream::iter(&sources.hosts)
        .map(|member| host::visit(sources, member))
        .buffered(FAN_OUT)
        .collect::<Vec<_>>();
    let (visits, objects) =
        tokio::join!(visits, api::Objects::read(&sources.api, api::Events::All));
    let mut bundle = Bundle::new();
    for (member, visit) in sources.hosts.iter().zip(visits) {
        visit.add_to(&mut bundle, member);
    }
    objects.add_to(&mut bundle);
    add_local_files(&mut bundle, sources);
    bundle
}

/// The consoles and other logs that lie on the installer's own machine.
fn add_local_files(bundle: &mut Bundle, sources: &Sources) {
    for (name, path) in sources.workstation.iter().flat_map(|it| it.logs()) {
        match tail(&path) {
            Ok(text) if text.is_empty() => {}
            Ok(text) => drop(bundle.files.insert(name, text)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => bundle.missing.push(format!("{name}: {error}")),
        }
    }
    for host in bundle.hosts.iter_mut().filter(|host| host.channel == Channel::None) {
        let (console, folder) = (format!("serial/{}.log", host.name), format!("/{}/", host.name));
        if bundle.files.keys().any(|name| *name == console || name.contains(&folder)) {
            host.channel = Channel::Console;
        }
    }
}

fn tail(path: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(LOG_TAIL);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(LOG_TAIL).read_to_end(&mut bytes)?;
    let cut_line = bytes.iter().position(|byte| *byte == b'\n').filter(|_| start > 0);
    Ok(String::from_utf8_lossy(&bytes[cut_line.map_or(0, |end| end + 1)..]).into_owned())
}
