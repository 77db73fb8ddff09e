//! The release file: a zstd-compressed tar of an index and then the plain files that it lists.
//! A programs archive is the same with fewer files.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Component, Path};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::files::{BUFFER_SIZE, EXECUTABLE, PLAIN};
use crate::manifest::{FORMAT, FileDigest, MANIFEST_FILE, Manifest, PROGRAMS_DIR};
use crate::{files, manifest};

const INDEX_FILE: &str = "index.json";
const LARGEST_INDEX: u64 = 16 << 20;
/// Runs of this many zeros become holes: much of the guest's disk is empty.
const HOLE: &[u8] = &[0; 1 << 16];

/// Every file of a release, by its path in the release's directory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    format: u32,
    pub files: BTreeMap<String, FileDigest>,
}

impl Index {
    /// Lists the files below `dir`, in a file there.
    pub fn create(dir: &Path) -> Result<()> {
        Self { format: FORMAT, files: manifest::digest_tree(dir)? }.write(dir)
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(INDEX_FILE);
        manifest::parse(&files::read(&path)?, &path.display().to_string())
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::write(&dir.join(INDEX_FILE), &manifest::to_json(self)[..], PLAIN)
    }

    pub fn digest(&self) -> String {
        files::sha256(&manifest::to_json(self))
    }
}

/// A tar header that says nothing of the machine or the time.
pub fn header(kind: tar::EntryType, mode: u32, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

/// Adds the file at `path` to a tar as root's, keeping only whether it is executable.
pub fn append_file(tar: &mut tar::Builder<impl Write>, name: &str, path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut header =
        header(tar::EntryType::Regular, normal_mode(metadata.permissions().mode()), metadata.len());
    tar.append_data(&mut header, name, io::BufReader::with_capacity(BUFFER_SIZE, file))
}

/// Lets the next file, a program, listen on ports below 1024 as any user.
pub fn append_port_capability(tar: &mut tar::Builder<impl Write>) -> io::Result<()> {
    const REVISION_2_EFFECTIVE: u32 = 0x0200_0001;
    const NET_BIND_SERVICE: u32 = 1 << 10;
    let value = [REVISION_2_EFFECTIVE, NET_BIND_SERVICE, 0, 0, 0].map(u32::to_le_bytes);
    tar.append_pax_extensions([("SCHILY.xattr.security.capability", value.as_flattened())])
}

pub fn append_bytes(
    tar: &mut tar::Builder<impl Write>,
    name: &str,
    bytes: &[u8],
) -> io::Result<()> {
    tar.append_data(&mut header(tar::EntryType::Regular, PLAIN, bytes.len() as u64), name, bytes)
}

pub fn append_dir(tar: &mut tar::Builder<impl Write>, name: &str, mode: u32) -> io::Result<()> {
    tar.append_data(&mut header(tar::EntryType::Directory, mode, 0), name, io::empty())
}

pub fn append_symlink(
    tar: &mut tar::Builder<impl Write>,
    name: &str,
    target: &str,
) -> io::Result<()> {
    tar.append_link(&mut header(tar::EntryType::Symlink, 0o777, 0), name, target)
}

fn normal_mode(mode: u32) -> u32 {
    if mode & 0o100 == 0 { PLAIN } else { EXECUTABLE }
}

/// Packs the files of `dir` that `index` lists.
pub fn pack(dir: &Path, index: &Index, output: &Path) -> Result<()> {
    let write = |file: File| {
        let mut encoder = zstd::Encoder::new(file, 3)?;
        encoder.include_checksum(true)?;
        let mut tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_SIZE, encoder));
        append_bytes(&mut tar, INDEX_FILE, &manifest::to_json(index))?;
        // Programs come first, so that a host need not read on into the guest.
        let mut names: Vec<_> = index.files.keys().collect();
        names.sort_by_key(|name| Reverse(is_program(name)));
        for name in names {
            append_file(&mut tar, name, &dir.join(name))?;
        }
        tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
    };
    files::replace(output, |partial| {
        write(files::create(partial, PLAIN)?).at("write", output).map(drop)
    })
}

pub fn is_program(name: &str) -> bool {
    Path::new(name).starts_with(PROGRAMS_DIR)
}

/// What to take from an archive, and how to check it.
#[derive(Clone, Copy, PartialEq)]
pub enum Take {
    Everything,
    /// Stops reading once it has the programs.
    Programs,
    /// Relies on zstd's checksum alone, which costs an emulated processor far less than SHA-256.
    EverythingUnhashed,
}

/// Unpacks into `dest`, which is left in any state if the archive is refused. `what` names it in errors.
pub fn unpack(reader: impl Read, what: &str, dest: &Path, take: Take) -> Result<Index> {
    let damaged = |problem: String| Error::Damaged { what: what.to_owned(), problem };
    let unreadable =
        |error: io::Error| damaged(format!("it is cut short, altered or not a release ({error})"));

    let mut archive = tar::Archive::new(zstd::Decoder::new(reader).map_err(unreadable)?);
    let mut entries = archive.entries().map_err(unreadable)?;
    let first = entries.next().transpose().map_err(unreadable)?;
    let first = first.filter(|entry| *entry.path_bytes() == *INDEX_FILE.as_bytes());
    let first = first.ok_or_else(|| {
        damaged(format!("it does not start with {INDEX_FILE}, as a release does"))
    })?;
    let mut json = Vec::new();
    first.take(LARGEST_INDEX).read_to_end(&mut json).map_err(unreadable)?;
    let index: Index = manifest::parse(&json, what)?;

    let mut awaited = index.files.clone();
    awaited.retain(|name, _| take != Take::Programs || is_program(name));
    let mut buffer = vec![0; BUFFER_SIZE];
    while let Some(missing) = awaited.keys().next().cloned() {
        let mut entry = entries
            .next()
            .ok_or_else(|| damaged(format!("it lacks {missing}")))?
            .map_err(unreadable)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let stays_inside =
            Path::new(&name).components().all(|part| matches!(part, Component::Normal(_)));
        let expected =
            awaited.remove(&name).filter(|_| stays_inside && entry.header().entry_type().is_file());
        let expected =
            expected.ok_or_else(|| damaged(format!("{name:?} does not belong in it")))?;

        let path = dest.join(&name);
        let file = files::create(&path, normal_mode(entry.header().mode().map_err(unreadable)?))?;
        let mut hash = (take != Take::EverythingUnhashed).then(|| Context::new(&SHA256));
        let mut size = 0;
        while let count @ 1.. = files::fill(&mut entry, &mut buffer).map_err(unreadable)? {
            hash.iter_mut().for_each(|hash| hash.update(&buffer[..count]));
            write_sparsely(&file, &buffer[..count], size).at("write", &path)?;
            size += count as u64;
        }
        file.set_len(size).at("write", &path)?;
        if size != expected.size
            || hash.is_some_and(|hash| hex::encode(hash.finish()) != expected.sha256)
        {
            return Err(damaged(format!("{name} does not match its digest")));
        }
    }
    if take != Take::Programs {
        // zstd checks its checksum at the very end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unreadable)?;
    }
    Ok(index)
}

pub fn write_sparsely(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let offsets = (offset..).step_by(HOLE.len());
    let mut blocks = bytes.chunks(HOLE.len()).zip(offsets).filter(|(block, _)| *block != HOLE);
    blocks.try_for_each(|(block, offset)| file.write_all_at(block, offset))
}

/// Reads the manifest of an unpacked archive, and checks that its digests are the index's.
/// The manifest's own digest then vouches for every program.
pub fn checked_manifest(dir: &Path, index: &Index, what: &str, whole: bool) -> Result<Manifest> {
    let damaged = |problem| Error::Damaged { what: what.to_owned(), problem };
    let path = dir.join(PROGRAMS_DIR).join(MANIFEST_FILE);
    if !path.exists() {
        return Err(damaged(format!("it lacks {MANIFEST_FILE}")));
    }
    let manifest: Manifest = manifest::parse(&files::read(&path)?, what)?;
    let prefix = format!("{PROGRAMS_DIR}/");
    let mut programs =
        index.files.iter().filter_map(|(name, digest)| Some((name.strip_prefix(&prefix)?, digest)));
    let differing = programs
        .find(|&(name, digest)| name != MANIFEST_FILE && manifest.files.get(name) != Some(digest));
    let lacking = manifest
        .files
        .keys()
        .find(|name| whole && !index.files.contains_key(&format!("{prefix}{name}")));
    let problem = match (differing, lacking) {
        (Some((name, _)), _) => format!("{name} is not the file that {MANIFEST_FILE} lists"),
        (_, Some(name)) => format!("it lacks {name}"),
        (None, None) => return Ok(manifest),
    };
    Err(damaged(problem))
}

/// Installs the programs tree of a release file at `dest`, checking every file's digest.
///
/// Replaces the tree's own entries in `dest`, `release.json` last, and leaves other names alone.
/// Changes nothing if the file is refused. Stops reading where the guest begins.
pub fn unpack_programs(release_file: impl Read, dest: &Path) -> Result<Manifest> {
    install(release_file, "the release file", dest, Take::Programs)
}

/// Like [`unpack_programs`], for what [`Release::programs_archive`](crate::Release::programs_archive)
/// made. The archive has a checksum against damage, but must come over a trusted channel.
pub fn unpack_programs_archive(archive: impl Read, dest: &Path) -> Result<Manifest> {
    install(archive, "the programs archive", dest, Take::EverythingUnhashed)
}

fn install(reader: impl Read, what: &str, dest: &Path, take: Take) -> Result<Manifest> {
    files::make_dir(dest)?;
    let lock = files::open(dest)?;
    lock.lock().at("lock", dest)?;
    let staging = dest.join(".unpacking");
    files::remove(&staging)?;
    let installed = unpack(reader, what, &staging, take).and_then(|index| {
        let manifest = checked_manifest(&staging, &index, what, take == Take::Programs)?;
        move_tree(&staging.join(PROGRAMS_DIR), dest).map(|()| manifest)
    });
    let cleaned = files::remove(&staging);
    installed.and_then(|manifest| cleaned.map(|()| manifest))
}

/// While the manifest is absent, the tree is known to be incomplete.
fn move_tree(from: &Path, to: &Path) -> Result<()> {
    files::sync_tree(from)?;
    files::remove(&to.join(MANIFEST_FILE))?;
    for entry in files::list(from)?.iter().filter(|entry| !entry.ends_with(MANIFEST_FILE)) {
        let target = to.join(entry.file_name().unwrap_or_default());
        files::remove(&target)?;
        files::rename(entry, &target)?;
    }
    files::rename(&from.join(MANIFEST_FILE), &to.join(MANIFEST_FILE))?;
    files::open(to)?.sync_all().at("write", to)
}
