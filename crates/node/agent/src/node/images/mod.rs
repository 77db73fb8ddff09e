//! A node's images: the release's, the user's from `image load`, and pulls.

pub mod ledger;
pub mod loads;
pub mod pulls;
mod registry_hosts;
pub mod release;
mod store;
pub mod supply;

use anyhow::Result;
use garboard_api::{Layout, Registries};
use garboard_images::Logins;
use garboard_supervisor::Unit;

/// As in OpenShift, the kubelet holds it: it tries a pod's own secrets and then this one's keys,
/// the most specific first, where containerd knows only one login for each registry.
pub fn with_pull_secret(kubelet: Unit, layout: &Layout, registries: &Registries) -> Result<Unit> {
    let home = layout.config("kubelet-home");
    let logins = Logins::of(registries.pull_secret.as_ref())?;
    Ok(kubelet
        .env("HOME", home.display())
        .file(home.join(".docker/config.json"), logins.docker_config()))
}
