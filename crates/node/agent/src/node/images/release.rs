//! Imports the release's images. The large ones take a slow host a minute, so the kubelet starts
//! without them, and the pull of a pod that needs one waits until it is there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use garboard_api::Layout;
use garboard_config::Capability;
use garboard_release::{
    IMAGE_MARKERS, Image, Manifest, PAUSE_IMAGE, REGISTRY_IMAGE, TOOLS_IMAGE, TRAEFIK_IMAGE,
};
use garboard_sys::files;
use tokio::sync::watch;

use super::store;
use crate::state::Host;

/// The names of the images that are still to come.
static COMING: LazyLock<watch::Sender<BTreeSet<String>>> = LazyLock::new(watch::Sender::default);

/// Images of a tree of programs that this host needs and has not imported.
#[must_use]
pub struct Lacking<'a> {
    layout: &'a Layout,
    tree: &'a Path,
    images: Vec<Image>,
}

pub async fn import_all(host: &Host, tree: &Path) -> Result<()> {
    Lacking::on(host, tree)?.import().await
}

/// Imports the two small images, and returns the others.
pub async fn import_essentials<'a>(host: &'a Host, tree: &'a Path) -> Result<Lacking<'a>> {
    let mut others = Lacking::on(host, tree)?;
    let is_essential = |image: &mut Image| matches!(&*image.latest(), PAUSE_IMAGE | TOOLS_IMAGE);
    let images = others.images.extract_if(.., is_essential).collect();
    COMING.send_replace(others.images.iter().flat_map(names).collect());
    Lacking { images, layout: others.layout, tree }.import().await?;
    Ok(others)
}

/// Returns at once for any image but one that is still to come.
pub async fn until_imported(name: &str) {
    let _ = COMING.subscribe().wait_for(|coming| !coming.contains(name)).await;
}

impl<'a> Lacking<'a> {
    fn on(host: &'a Host, tree: &'a Path) -> Result<Self> {
        let config = &host.bundle().config;
        // The router's is by far the largest.
        let runs_no_router =
            config.host.is_master() && !config.cluster.control_plane_is_schedulable();
        // Before a cluster's first upgrade, it is not yet known which add-ons that brings.
        let may_run_registry = !runs_no_router
            && config
                .cluster
                .capabilities()
                .is_none_or(|it| it.contains(&Capability::ImageRegistry));
        let mut images = Manifest::read(tree)?.images;
        images.retain(|image| {
            tree.join(&image.file).exists()
                && !marker(image).exists()
                && !(runs_no_router && image.latest() == TRAEFIK_IMAGE)
                && (image.latest() != REGISTRY_IMAGE || may_run_registry)
        });
        Ok(Self { layout: &host.layout, tree, images })
    }

    async fn import(self) -> Result<()> {
        let imports = self.images.iter().map(|image| self.import_one(image));
        futures::future::try_join_all(imports).await.map(drop)
    }

    /// Each import takes a whole processor, and a small host needs another for its first pods.
    pub async fn import_in_turn(self) -> Result<()> {
        for image in &self.images {
            self.import_one(image).await?;
        }
        Ok(())
    }

    async fn import_one(&self, image: &Image) -> Result<()> {
        let started = std::time::Instant::now();
        let imported = store::import(self.layout, &self.tree.join(&image.file)).await;
        imported.with_context(|| image.name.clone())?;
        tracing::info!("Imported {} in {:.1?}", image.name, started.elapsed());
        COMING.send_modify(|coming| coming.retain(|name| !names(image).contains(name)));
        files::write(&marker(image), "", files::PUBLIC)
    }
}

fn names(image: &Image) -> [String; 2] {
    [image.name.clone(), image.latest()]
}

fn marker(image: &Image) -> PathBuf {
    Path::new(IMAGE_MARKERS).join(&image.sha256)
}
