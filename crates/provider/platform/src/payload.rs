//! This program with its libraries, which then runs on any host, whatever its C library.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use garboard_api::Layout;
use garboard_sys::files;

const WITH_LOADER: &str = "#!/bin/sh\nhere=${0%/*}\nexec \"$here/lib/garboard\" --library-path \"$here/lib\" \"$here/bin/garboard\" \"$@\"\n";
const STATIC: &str = "#!/bin/sh\nexec \"${0%/*}/bin/garboard\" \"$@\"\n";

/// A directory whose `garboard` is the program.
pub struct AgentPayload {
    /// Each file's name in the directory, and where it is now.
    files: Vec<(String, PathBuf)>,
    launcher: &'static str,
}

impl AgentPayload {
    pub fn of_this_program() -> Result<Self> {
        let maps = fs::read_to_string("/proc/self/maps")
            .context("cannot list this program's libraries")?;
        let mut files: Vec<_> = libraries(&maps).into_iter().collect();
        let launcher = if files.is_empty() { STATIC } else { WITH_LOADER };
        // This works even if the program's file has been replaced since it started.
        files.push(("bin/garboard".into(), "/proc/self/exe".into()));
        Ok(Self { files, launcher })
    }

    /// Of a directory that `write_directory` has made.
    pub(crate) fn of_directory(dir: &Path) -> Result<Self> {
        let mut names: Vec<_> = fs::read_dir(dir.join("lib"))
            .into_iter()
            .flatten()
            .map(|entry| Ok(format!("lib/{}", entry?.file_name().display())))
            .collect::<Result<_>>()?;
        let launcher = if names.is_empty() { STATIC } else { WITH_LOADER };
        names.sort();
        names.push("bin/garboard".into());
        Ok(Self {
            files: names.into_iter().map(|name| (name.clone(), dir.join(name))).collect(),
            launcher,
        })
    }

    /// Leaves a directory that is already there as it is.
    pub fn write_directory(&self, dir: &Path) -> Result<()> {
        let launcher = dir.join("garboard");
        if launcher.exists() {
            return Ok(());
        }
        for (name, source) in &self.files {
            files::write(&dir.join(name), fs::read(source)?, files::EXECUTABLE)?;
        }
        files::write(&launcher, self.launcher, files::EXECUTABLE)
    }

    /// A script that takes `archive` on its standard input, and makes that the host's agent.
    pub(crate) fn replacing_script(archive: &[u8]) -> String {
        let (dir, mark) = (format!("{}/agent.new", Layout::PROGRAMS), files::digest(archive));
        format!(
            "rm -rf {dir} && mkdir {dir} && tar -xf - -C {dir} && echo {mark} > {dir}/digest && \
             {dir}/garboard internal replace-agent {dir}"
        )
    }

    /// A tar archive, with the launcher last so that a cut transfer leaves nothing to run.
    pub fn archive(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        let mut add = |name: &str, content: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(files::EXECUTABLE);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(1);
            archive.append_data(&mut header, name, content)
        };
        for (name, source) in &self.files {
            add(name, &fs::read(source)?)?;
        }
        add("garboard", self.launcher.as_bytes())?;
        Ok(archive.into_inner()?)
    }
}

/// The loader takes the program's name, which is then the name that `ps` shows.
fn libraries(maps: &str) -> BTreeSet<(String, PathBuf)> {
    let library = |line: &str| {
        let path = Path::new(line[line.find('/')?..].trim_end_matches(" (deleted)"));
        let (stem, versions) = path.file_name()?.to_str()?.split_once(".so")?;
        let name = match versions.split('.').nth(1) {
            _ if stem.starts_with("ld-") => "garboard".into(),
            Some(major) => format!("{stem}.so.{major}"),
            None => format!("{stem}.so"),
        };
        Some((format!("lib/{name}"), path.into()))
    };
    maps.lines().filter_map(library).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_runs_with_its_own_libraries() {
        let dir = tempfile::tempdir().unwrap();
        tar::Archive::new(&AgentPayload::of_this_program().unwrap().archive().unwrap()[..])
            .unpack(dir.path())
            .unwrap();
        let output = std::process::Command::new(dir.path().join("garboard"))
            .arg("--list")
            .env("LD_DEBUG", "libs")
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout)
                .contains("the_copy_runs_with_its_own_libraries")
        );
        let own_libc = format!("calling init: {}/lib/libc.so.6", dir.path().display());
        assert!(String::from_utf8_lossy(&output.stderr).contains(&own_libc));
    }
}
