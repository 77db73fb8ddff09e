//! The directories behind the default StorageClass's volumes.

use std::fs;
use std::fs::{File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use garboard_api::Layout;
use garboard_sys::files;

/// A pod may run as any user.
const VOLUME_MODE: u32 = 0o777;
/// The host's own users are kept out one level up.
const PARENT_MODE: u32 = 0o700;

pub fn create(layout: &Layout, name: &str) -> Result<PathBuf> {
    let (parent, path) = (layout.volumes(), directory(layout, name)?);
    let attempt = || {
        for (dir, mode) in [(&parent, PARENT_MODE), (&path, VOLUME_MODE)] {
            fs::create_dir_all(dir)?;
            fs::set_permissions(dir, Permissions::from_mode(mode))?;
        }
        File::open(&path)?.sync_all()
    };
    attempt().with_context(|| format!("cannot make {}", path.display()))?;
    Ok(path)
}

pub async fn delete(layout: &Layout, name: &str) -> Result<()> {
    // A large volume takes longer than its caller waits, and the caller then asks again.
    static DELETING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let (path, guard) = (directory(layout, name)?, DELETING.lock().await);
    let removal = tokio::task::spawn_blocking(move || {
        let _guard = guard;
        files::remove(&path)
    });
    removal.await?
}

/// The names of the volumes that hold more than empty directories.
pub fn with_files(layout: &Layout) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if layout.volumes().exists() {
        for entry in fs::read_dir(layout.volumes())? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if let Ok(path) = directory(layout, &name)
                && holds_a_file(&path)?
            {
                names.push(name);
            }
        }
    }
    Ok(names)
}

fn holds_a_file(dir: &Path) -> Result<bool> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() || holds_a_file(&entry.path())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The kernel lets nobody have a block device alone while it is mounted, in whichever namespace.
pub fn is_in_use(device: &Path) -> Result<bool> {
    ensure!(device.starts_with("/dev/disk"), "{} is no disk", device.display());
    match File::options().read(true).custom_flags(nix::libc::O_EXCL).open(device) {
        Ok(_) => Ok(false),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(true),
        Err(error) => Err(error.into()),
    }
}

fn directory(layout: &Layout, name: &str) -> Result<PathBuf> {
    let is_uid = |uid: &str| uid.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    ensure!(name.strip_prefix("pvc-").is_some_and(is_uid), "{name:?} is not a volume's name");
    Ok(layout.volumes().join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_volume_keeps_its_data_until_it_is_deleted() {
        let root = tempfile::tempdir().unwrap();
        let layout = Layout::under(root.path(), root.path());
        let path = create(&layout, "pvc-1a").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o777);
        fs::write(path.join("data"), "a").unwrap();
        assert_eq!(create(&layout, "pvc-1a").unwrap(), path);
        for name in ["", "..", "pvc-1a/..", "/"] {
            assert!(delete(&layout, name).await.is_err(), "{name}");
        }
        assert!(path.join("data").exists());
        delete(&layout, "pvc-1a").await.unwrap();
        delete(&layout, "pvc-1a").await.unwrap();
        assert!(!path.exists());
    }
}
