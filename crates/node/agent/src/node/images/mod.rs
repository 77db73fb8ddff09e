//! A node's images: the release's, the user's from `image load`, and pulls.

pub mod ledger;
pub mod loads;
pub mod pulls;
mod registry_hosts;
mod store;
pub mod supply;

use std::path::Path;

use anyhow::{Context, Result};
use garboard_api::{Layout, Registries};
use garboard_config::Capability;
use garboard_images::Logins;
use garboard_release::{IMAGE_MARKERS, Image, Manifest, REGISTRY_IMAGE, TRAEFIK_IMAGE};
use garboard_sys::files;

use crate::state::Host;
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

/// Imports the images of a tree of programs that this host needs and has not imported.
pub async fn preload(host: &Host, tree: &Path) -> Result<()> {
    let config = &host.bundle().config;
    // The router's is by far the largest.
    let runs_no_router = config.host.is_master() && !config.cluster.control_plane_is_schedulable();
    // Before a cluster's first upgrade, it is not yet known which add-ons that brings.
    let may_run_registry = !runs_no_router
        && config.cluster.capabilities().is_none_or(|it| it.contains(&Capability::ImageRegistry));
    let mut images = Manifest::read(tree)?.images;
    images.retain(|image| {
        tree.join(&image.file).exists()
            && !Path::new(IMAGE_MARKERS).join(&image.sha256).exists()
            && !(runs_no_router && image.latest() == TRAEFIK_IMAGE)
            && (image.latest() != REGISTRY_IMAGE || may_run_registry)
    });
    let load = async |image: &Image| {
        let started = std::time::Instant::now();
        store::import(&host.layout, &tree.join(&image.file))
            .await
            .with_context(|| image.name.clone())?;
        tracing::info!("Imported {} in {:.1?}", image.name, started.elapsed());
        files::write(&Path::new(IMAGE_MARKERS).join(&image.sha256), "", files::PUBLIC)
    };
    futures::future::try_join_all(images.iter().map(load)).await?;
    Ok(())
}
