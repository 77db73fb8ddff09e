//! `create install-config` and `create manifests`, which are also the first steps of an install.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use garboard_api::{ClusterSpec, ManifestFile};
use garboard_assets::{InstallDir, Store, manifests};
use garboard_config::{DEFAULT_INSTALL_CONFIG, InstallConfig, Outcome, Severity};
use garboard_sys::files;

use crate::failure::During;
use crate::{Failure, FailureKind, Level, Session};

const LARGEST_CONFIG: u64 = 16 << 20;

/// Writes the default config if there is none, and checks the one that is there.
pub async fn create_install_config(session: &Session) -> Result<(), Failure> {
    let store = session.lock().await?;
    load_config(session, &store)?;
    session.reporter.info(format!("Install-Config created in: {}", session.dir.path().display()));
    Ok(())
}

pub async fn create_manifests(session: &Session) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let config = load_config(session, &store)?;
    let earlier = store.state.record.clone();
    let cluster = crate::create::wanted_cluster(&mut store, &config, earlier.as_ref())?;
    load_manifests(session, &mut store, &cluster)?;
    session.reporter.info(format!(
        "Manifests created in: {}",
        session.dir.join(InstallDir::MANIFESTS).display()
    ));
    Ok(())
}

pub fn read_config_file(path: &Path) -> Result<Outcome> {
    let mut content = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_CONFIG + 1).read_to_end(&mut content));
    let size = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        size as u64 <= LARGEST_CONFIG,
        "{} is over 16 MiB, so it is not an install config",
        path.display()
    );
    Ok(garboard_config::parse(&content))
}

pub(crate) fn load_config(session: &Session, store: &Store) -> Result<InstallConfig, Failure> {
    let path = session.dir.join(InstallDir::CONFIG);
    if path.symlink_metadata().is_err() {
        if let Some(record) = &store.state.record {
            session.reporter.warn(format!(
                "{} is gone, so the cluster keeps the config that it has",
                InstallDir::CONFIG
            ));
            return Ok(record.config.clone());
        }
        refuse_near_miss(&session.dir).during(FailureKind::InstallConfig)?;
        files::write(&path, DEFAULT_INSTALL_CONFIG, files::PRIVATE)?;
        session
            .reporter
            .info(format!("There was no {}, so the default was written there", path.display()));
    }
    let Outcome { config, problems } =
        read_config_file(&path).during(FailureKind::InstallConfig)?;
    for problem in &problems {
        let level = if problem.severity == Severity::Error { Level::Error } else { Level::Warning };
        session.reporter.log(level, format!("{}: {problem}", InstallDir::CONFIG));
    }
    let invalid = || {
        FailureKind::InstallConfig
            .because(anyhow!("invalid \"{}\" file: see the errors above", InstallDir::CONFIG))
    };
    config.ok_or_else(invalid)
}

/// Installing the default cluster would not be what the owner of such a file meant.
fn refuse_near_miss(dir: &InstallDir) -> Result<()> {
    for name in ["install-config.yml", "install_config.yaml", "install-config.yaml.txt"] {
        ensure!(
            !dir.join(name).exists(),
            "there is a {name} but no {}: rename it",
            InstallDir::CONFIG
        );
    }
    Ok(())
}

pub(crate) fn load_manifests(
    session: &Session,
    store: &mut Store,
    cluster: &ClusterSpec,
) -> Result<Vec<ManifestFile>> {
    let manifests = manifests::generate(store, garboard_operators::manifests::render(cluster))?;
    manifests.warnings.into_iter().for_each(|warning| session.reporter.warn(warning));
    Ok(manifests.files)
}

#[cfg(test)]
mod tests {
    use garboard_assets::catalog::ClusterId;
    use garboard_platform::cluster_spec;

    use super::*;

    #[test]
    fn the_releases_manifests_parse_with_every_blank_filled() {
        let dir = tempfile::tempdir().unwrap();
        let config = garboard_config::parse(DEFAULT_INSTALL_CONFIG.as_bytes()).config.unwrap();
        let release =
            garboard_operators::manifests::render(&cluster_spec(&config, &ClusterId("id".into())));
        let mut store = Store::lock(&InstallDir::new(dir.path()).unwrap()).unwrap();
        let manifests = manifests::generate(&mut store, release.clone()).unwrap();
        assert_eq!(manifests.files.len(), release.len());
        assert!(manifests.warnings.is_empty());
        let text = serde_json::to_string(&manifests.files).unwrap();
        assert!(!text.split("${").skip(1).any(|name| name.starts_with(char::is_uppercase)));
    }
}
