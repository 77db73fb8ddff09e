use std::path::{Path, PathBuf};

use crate::archive::Index;
use crate::error::{Error, Result};
use crate::guest::GuestImage;
use crate::manifest::{GUEST_DIR, MANIFEST_FILE, Manifest, PROGRAMS_DIR, Role};
use crate::{archive, files};

/// A complete release in a directory.
#[derive(Debug, Clone)]
pub struct Release {
    dir: PathBuf,
    pub(crate) index: Index,
    manifest: Manifest,
    digest: String,
    /// Where the archives for hosts are made. A copy shares them with its original.
    pub(crate) archives: PathBuf,
}

impl Release {
    /// Opens the release in `dir`, and checks that each of its files is there in full length.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = files::absolute(dir.as_ref())?;
        let index = Index::read(&dir)?;
        for (name, expected) in &index.files {
            let problem = match files::size(&dir.join(name)) {
                Ok(size) if size == expected.size => continue,
                Ok(size) => format!("{name} has {size} bytes, not {}", expected.size),
                Err(error) => error.to_string(),
            };
            return Err(Error::Damaged {
                what: format!("the release in {}", dir.display()),
                problem,
            });
        }
        let manifest = Manifest::read(&dir.join(PROGRAMS_DIR))?;
        Ok(Self { digest: manifest.digest(), archives: dir.join("archives"), dir, index, manifest })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The same as [`Manifest::digest`].
    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The programs tree, which hosts get at [`HOST_PROGRAMS`](crate::HOST_PROGRAMS).
    pub fn programs(&self) -> PathBuf {
        self.dir.join(PROGRAMS_DIR)
    }

    /// The guest that has the programs and images in place.
    pub fn guest(&self) -> GuestImage {
        GuestImage::in_dir(&self.dir.join(GUEST_DIR))
    }

    /// Writes the whole release, guest included, as one file.
    pub fn pack(&self, file: impl AsRef<Path>) -> Result<()> {
        archive::pack(&self.dir, &self.index, file.as_ref())
    }

    /// Like [`Self::programs_archive`], with only what a host lacks whose tree was made from `present`.
    pub fn pack_changes(&self, present: &Manifest, role: Role, file: &Path) -> Result<()> {
        let changed = self.manifest.files_beyond(present, role).map(|(name, _)| name.as_str());
        let names: Vec<_> =
            changed.chain([MANIFEST_FILE]).map(|name| format!("{PROGRAMS_DIR}/{name}")).collect();
        let mut index = self.index.clone();
        index.files.retain(|name, _| names.contains(name));
        archive::pack(&self.dir, &index, file)
    }

    /// An archive of the programs that `role` needs, made on first use.
    /// [`unpack_programs_archive`](crate::unpack_programs_archive) unpacks it on the host.
    pub fn programs_archive(&self, role: Role) -> Result<PathBuf> {
        let path = self.archives.join(match role {
            Role::ControlPlane => "control-plane.tar.zst",
            Role::Worker => "worker.tar.zst",
        });
        if path.exists() {
            return Ok(path);
        }
        // Hosts are set up in parallel, and all of them ask at once.
        let _lock = files::lock(&path.with_extension("lock"), || {})?;
        if !path.exists() {
            let mut index = self.index.clone();
            index
                .files
                .retain(|name, _| Path::new(name).starts_with(PROGRAMS_DIR) && role.needs(name));
            // A fixed name, so that what a killed process left is overwritten.
            let staging = path.with_extension("partial");
            files::remove(&staging)?;
            files::make_dir(&staging)?;
            archive::pack(&self.dir, &index, &staging.join("archive"))?;
            files::rename(&staging.join("archive"), &path)?;
            files::remove(&staging)?;
        }
        Ok(path)
    }
}
