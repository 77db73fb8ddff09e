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
    let (keys, admin) = (store.state.existing::<Keys>()?, store.state.existing()?);
    let kubeconfig = store.get::<Kubeconfig>(&(&keys, &admin, &endpoints))?.0;
    write_metadata(store)?;
    store.write_files(&[(InstallDir::CA.into(), keys.0.cluster_ca.certificate)], files::PUBLIC)?;
    let mut private = vec![(InstallDir::KUBECONFIG.into(), kubeconfig)];
    if let Ok(KubeadminPassword { password, .. }) = store.state.existing() {
        private.push((InstallDir::KUBEADMIN_PASSWORD.into(), password));
    }
    for name in store.write_files(&private, files::PRIVATE)? {
        session.reporter.warn(format!("{name} keeps your edits, but the API's address or the credential has changed. Delete it to have it written afresh."));
    }
    Ok(())
}

/// On a cloud, this file is enough to destroy the cluster. So it is written before anything is made.
pub(crate) fn write_metadata(store: &mut Store) -> Result<()> {
    let record = store.state.record.clone().context("no cluster is recorded")?;
    let (config, id) = (&record.config, store.state.existing()?);
    let details = garboard_platform::metadata(&record.cluster);
    let metadata =
        store.get::<Metadata>(&(&config.name, settings_of(config).name(), &id, details))?;
    store.write_files(&[(InstallDir::METADATA.into(), metadata.0)], files::PUBLIC).map(drop)
}
