//! The files with which the user reaches the cluster.

use anyhow::{Context, Result};
use garboard_assets::catalog::{Keys, KubeadminPassword, Kubeconfig, Metadata};
use garboard_assets::{Endpoints, InstallDir, Store};
use garboard_platform::settings_of;
use garboard_sys::files;

use crate::Session;

pub(crate) fn write_access_files(
    session: &Session,
    store: &mut Store,
    endpoints: Endpoints,
) -> Result<()> {
    let record = store.state.record.as_mut().context("no cluster is recorded")?;
    record.endpoints = Some(endpoints.clone());
    let config = record.config.clone();
    let (keys, admin, id) =
        (store.state.existing::<Keys>()?, store.state.existing()?, store.state.existing()?);
    let kubeconfig = store.get::<Kubeconfig>(&(&keys, &admin, &endpoints))?.0;
    let metadata = store.get::<Metadata>(&(&config.name, settings_of(&config).name(), &id))?.0;
    let public = [
        (InstallDir::CA.into(), keys.0.cluster_ca.certificate),
        (InstallDir::METADATA.into(), metadata),
    ];
    store.write_files(&public, files::PUBLIC)?;
    let mut private = vec![(InstallDir::KUBECONFIG.into(), kubeconfig)];
    if let Ok(KubeadminPassword { password, .. }) = store.state.existing() {
        private.push((InstallDir::KUBEADMIN_PASSWORD.into(), password));
    }
    for name in store.write_files(&private, files::PRIVATE)? {
        session.reporter.warn(format!("{name} keeps your edits, but the API's address or the credential has changed. Delete it to have it written afresh."));
    }
    Ok(())
}
