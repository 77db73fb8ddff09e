//! Packing, importing and unpacking, on a release of a few small files.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use garboard_release::archive::{Index, append_bytes};
use garboard_release::manifest::FORMAT;
use garboard_release::{manifest, *};
use tempfile::{TempDir, tempdir};

use crate::{Cache, Recipe};

fn small_release() -> (TempDir, Release) {
    let dir = tempdir().unwrap();
    let write = |name: &str, content: &[u8], mode| {
        files::write(&dir.path().join(name), content, mode).unwrap();
    };
    write("programs/bin/kubelet", b"kubelet", 0o755);
    write("programs/bin/etcd", b"etcd", 0o755);
    write("programs/images/coredns.tar", b"coredns", 0o644);
    let manifest = Manifest {
        format: FORMAT,
        kubernetes_version: Recipe::newest().kubernetes,
        images: Vec::new(),
        packages: Vec::new(),
        files: manifest::digest_tree(&dir.path().join("programs")).unwrap(),
    };
    write("programs/release.json", &manifest::to_json(&manifest), 0o644);
    write("guest/vmlinux", b"kernel", 0o644);
    write("guest/initrd", b"initrd", 0o644);
    write("guest/root.raw", &[b"disk", &[0; 1 << 18][..]].concat(), 0o644);
    Index::create(dir.path()).unwrap();
    let release = Release::open(dir.path()).unwrap();
    (dir, release)
}

fn packed(release: &Release) -> Vec<u8> {
    let dir = tempdir().unwrap();
    release.pack(dir.path().join("file")).unwrap();
    fs::read(dir.path().join("file")).unwrap()
}

fn import(bytes: &[u8], dir: &Path) -> Result<Release> {
    fs::write(dir.join("file"), bytes).unwrap();
    Cache::open(dir.join("cache"))?.import(dir.join("file"), &|_| {})
}

fn refusal(bytes: &[u8]) -> Error {
    let dir = tempdir().unwrap();
    let error = import(bytes, dir.path()).unwrap_err();
    assert_eq!(files::walk(&dir.path().join("cache")).unwrap(), ["lock"]);
    error
}

fn with_index(json: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    append_bytes(&mut tar, "index.json", json.as_bytes()).unwrap();
    zstd::encode_all(&tar.into_inner().unwrap()[..], 1).unwrap()
}

#[test]
fn an_imported_release_equals_the_packed_one() {
    let ((_dir, release), cache) = (small_release(), tempdir().unwrap());
    let imported = import(&packed(&release), cache.path()).unwrap();
    let digests = |release: &Release| manifest::digest_tree(release.dir()).unwrap();
    assert_eq!(digests(&imported), digests(&release));
    let manifest_file = imported.programs().join("release.json");
    assert_eq!(imported.digest(), files::sha256_of_file(&manifest_file).unwrap());
    let kubelet = fs::metadata(imported.programs().join("bin/kubelet")).unwrap();
    assert_eq!(kubelet.permissions().mode() & 0o777, 0o755);
}

#[test]
fn importing_again_leaves_the_disk_that_guests_are_using() {
    let ((_dir, release), cache) = (small_release(), tempdir().unwrap());
    let disk = || import(&packed(&release), cache.path()).unwrap().guest().disk;
    let first = fs::File::open(disk()).unwrap();
    assert_eq!(first.metadata().unwrap().ino(), fs::metadata(disk()).unwrap().ino());
}

#[test]
fn a_file_cut_short_or_altered_anywhere_is_refused() {
    let (_dir, release) = small_release();
    let whole = packed(&release);
    for at in (0..whole.len()).step_by(37).chain([whole.len() - 1]) {
        assert!(matches!(refusal(&whole[..at]), Error::Damaged { .. }), "cut at {at}");
        let mut altered = whole.clone();
        altered[at] ^= 0x55;
        assert!(matches!(refusal(&altered), Error::Damaged { .. }), "altered at {at}");
    }
}

#[test]
fn a_file_that_changed_before_packing_is_named() {
    let (dir, release) = small_release();
    fs::write(dir.path().join("guest/vmlinux"), "KERNEL").unwrap();
    let message = refusal(&packed(&release)).to_string();
    assert!(message.contains("guest/vmlinux does not match its digest"), "{message}");
}

#[test]
fn a_program_that_the_manifest_does_not_vouch_for_is_refused() {
    let (dir, _) = small_release();
    fs::write(dir.path().join("programs/bin/etcd"), "other").unwrap();
    fs::remove_file(dir.path().join("index.json")).unwrap();
    Index::create(dir.path()).unwrap();
    let message = refusal(&packed(&Release::open(dir.path()).unwrap())).to_string();
    assert!(message.contains("bin/etcd is not the file"), "{message}");
}

#[test]
fn a_newer_format_is_refused_whatever_its_shape() {
    let error = refusal(&with_index(r#"{"format": 2, "files": "elsewhere"}"#));
    assert!(matches!(error, Error::NewerFormat { found: 2, .. }), "{error}");
}

#[test]
fn an_archive_with_no_programs_is_damaged() {
    let error = refusal(&with_index(r#"{"format": 1, "files": {}}"#));
    assert!(matches!(error, Error::Damaged { .. }), "{error}");
}

#[test]
fn a_programs_archive_is_not_a_release_file() {
    let (_dir, release) = small_release();
    let archive = fs::read(release.programs_archive(Role::ControlPlane).unwrap()).unwrap();
    assert!(refusal(&archive).to_string().contains("holds no guest"));
}

#[test]
fn a_worker_gets_no_control_plane_programs() {
    let ((_dir, release), host) = (small_release(), tempdir().unwrap());
    let archive = fs::File::open(release.programs_archive(Role::Worker).unwrap()).unwrap();
    assert_eq!(unpack_programs_archive(archive, host.path()).unwrap().digest(), release.digest());
    let expected = ["bin/kubelet", "images/coredns.tar", "release.json"];
    assert_eq!(files::walk(host.path()).unwrap(), expected);
}

#[test]
fn unpacking_replaces_the_tree_and_nothing_else() {
    let ((_dir, release), host) = (small_release(), tempdir().unwrap());
    for name in ["garboard", "bin/old", ".unpacking/programs/left-over"] {
        files::write(&host.path().join(name), &b"x"[..], 0o755).unwrap();
    }
    unpack_programs(&packed(&release)[..], host.path()).unwrap();
    let expected = ["bin/etcd", "bin/kubelet", "garboard", "images/coredns.tar", "release.json"];
    assert_eq!(files::walk(host.path()).unwrap(), expected);

    let archive = fs::read(release.programs_archive(Role::Worker).unwrap()).unwrap();
    unpack_programs_archive(&archive[..archive.len() - 1], host.path()).unwrap_err();
    assert_eq!(files::walk(host.path()).unwrap(), expected);
}

#[test]
fn a_release_that_lost_a_file_does_not_open() {
    let (dir, _) = small_release();
    fs::remove_file(dir.path().join("guest/initrd")).unwrap();
    assert!(Release::open(dir.path()).unwrap_err().to_string().contains("guest/initrd"));
}

#[test]
fn a_copy_outlives_its_original() {
    let ((original, release), place) = (small_release(), tempdir().unwrap());
    let (whole, programs) = (place.path().join("whole"), place.path().join("programs"));
    release.copy_to(&whole, Parts::ProgramsAndGuest).unwrap();
    release.copy_to(&programs, Parts::Programs).unwrap();
    drop(original);
    let (whole, programs) = (Release::open(whole).unwrap(), Release::open(programs).unwrap());
    assert_eq!([whole.digest(), programs.digest()], [release.digest(); 2]);
    assert!(fs::read(whole.guest().disk).unwrap().starts_with(b"disk"));
    assert!(!programs.guest().exists());
    assert!(programs.programs_archive(Role::Worker).unwrap().exists());
}

#[test]
fn a_release_is_taken_back_from_a_host_only_if_it_is_unaltered() {
    let ((_dir, release), place) = (small_release(), tempdir().unwrap());
    let take = || {
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_dir_all(".", release.programs()).unwrap();
        let tar = tar.into_inner().unwrap();
        Release::from_host_tree(&tar[..], "the tree", &place.path().join("release"))
    };
    fs::write(release.programs().join("digest"), "the host's own file").unwrap();
    assert_eq!(take().unwrap().digest(), release.digest());
    fs::write(release.programs().join("bin/etcd"), "ETCD").unwrap();
    assert!(take().unwrap_err().to_string().contains("bin/etcd is not the file"));
    assert!(Release::open(place.path().join("release")).is_ok());
}
