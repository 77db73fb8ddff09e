//! `manifests/`: the release's manifests, and whatever the user adds or edits.

mod machine_configs;
mod secrets;
mod webhooks;

use anyhow::{Context, Result, bail};
use garboard_api::{ManifestFile, ManifestOrigin};
use garboard_sys::files;

use crate::{InstallDir, Store};

/// OpenShift reads both, and users' scripts fill either.
const DIRECTORIES: [&str; 2] = [InstallDir::MANIFESTS, "openshift"];

pub struct Manifests {
    pub files: Vec<ManifestFile>,
    pub warnings: Vec<String>,
}

/// Brings the release's files up to date, where the user has not edited them, and reads all.
pub fn generate(store: &mut Store, release: Vec<(&str, String)>) -> Result<Manifests> {
    let in_folder = |(name, text)| (format!("{}/{name}", InstallDir::MANIFESTS), text);
    let release: Vec<_> = release.into_iter().map(in_folder).collect();
    let outdated = store.write_files(&release, files::PUBLIC)?;
    let mut manifests = read(store.dir(), &release)?;
    manifests.warnings.extend(outdated.iter().map(|name| {
        format!("{name} keeps your edits, so it does not follow the changed install config. Delete it to have it written afresh.")
    }));
    Ok(manifests)
}

/// Reports every file that is broken, not only the first.
fn read(dir: &InstallDir, release: &[(String, String)]) -> Result<Manifests> {
    let mut manifests = Manifests { files: Vec::new(), warnings: Vec::new() };
    let mut errors = Vec::new();
    for name in file_names(dir)? {
        if ![".yaml", ".yml", ".json"].iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            manifests.warnings.push(format!(
                "{name} is not applied: its name does not end in .yaml, .yml or .json"
            ));
            continue;
        }
        let content =
            std::fs::read(dir.join(&name)).with_context(|| format!("cannot read {name}"))?;
        match garboard_api::manifest_file::objects(&content)
            .and_then(machine_configs::checked)
            .and_then(secrets::checked)
        {
            Err(error) => errors.push(format!("{name}: {error:#}")),
            Ok(objects) => {
                manifests
                    .warnings
                    .extend(objects.iter().flat_map(|object| webhooks::warnings(&name, object)));
                let is_release = release.iter().any(|(own, _)| *own == name);
                let origin =
                    if is_release { ManifestOrigin::Release } else { ManifestOrigin::User };
                manifests.files.push(ManifestFile { name, origin, objects });
            }
        }
    }
    if !errors.is_empty() {
        bail!("failed to load asset \"manifests\": {}", errors.join("\n"));
    }
    Ok(manifests)
}

/// In order, by their paths from the install directory.
pub fn file_names(dir: &InstallDir) -> Result<Vec<String>> {
    Ok(DIRECTORIES.iter().map(|top| list(dir, top)).collect::<Result<Vec<_>>>()?.concat())
}

fn list(dir: &InstallDir, folder: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if dir.join(folder).is_dir() {
        for entry in
            std::fs::read_dir(dir.join(folder)).with_context(|| format!("cannot read {folder}/"))?
        {
            let entry = entry?;
            let name = format!("{folder}/{}", entry.file_name().display());
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type()?.is_dir() {
                names.extend(list(dir, &name)?);
            } else {
                names.push(name);
            }
        }
    }
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_with(extra: &[(&str, &str)]) -> Result<Manifests> {
        let dir = tempfile::tempdir()?;
        for (name, text) in extra {
            files::write(&dir.path().join(name), text, files::PUBLIC)?;
        }
        generate(&mut Store::lock(&InstallDir::new(dir.path())?)?, Vec::new())
    }

    #[test]
    fn no_file_of_the_users_is_passed_over_in_silence() {
        let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}";
        let extra = [
            ("manifests/team/a.yml", namespace),
            ("openshift/b.YAML", namespace),
            ("manifests/c.yaml.txt", namespace),
        ];
        let manifests = generate_with(&extra).unwrap();
        let own: Vec<_> = manifests
            .files
            .iter()
            .filter(|file| file.origin == ManifestOrigin::User)
            .map(|file| &file.name)
            .collect();
        assert_eq!(own, ["manifests/team/a.yml", "openshift/b.YAML"]);
        assert!(manifests.warnings[0].starts_with("manifests/c.yaml.txt is not applied"));
    }

    #[test]
    fn every_broken_file_is_named() {
        let error =
            generate_with(&[("manifests/a.yaml", "a: ["), ("manifests/b.yaml", "kind: Pod")])
                .err()
                .unwrap()
                .to_string();
        assert!(
            error.contains("manifests/a.yaml: ")
                && error.contains("manifests/b.yaml: object 1 has no apiVersion"),
            "{error}"
        );
    }
}
