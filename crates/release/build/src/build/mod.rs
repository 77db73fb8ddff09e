//! Makes a release from conda-forge's and Debian's packages.

mod base;
mod conda;
mod debian;
mod disk;
mod download;
mod images;
mod initrd;
mod preload;
mod programs;
mod unpacked;
mod upstream;
mod wanted;
mod workspace;

use std::path::{Path, PathBuf};

use garboard_release::archive::Index;
use garboard_release::error::Result;
use garboard_release::guest::GuestImage;
use garboard_release::manifest::{FORMAT, MANIFEST_FILE, Manifest, Source};
use garboard_release::{GUEST_DIR, PROGRAMS_DIR, files, manifest, tool};

use crate::progress::Progress;
use crate::recipe::Recipe;
use base::*;
pub use debian::Suite;
use debian::{Debian, Selection};
use unpacked::Unpacked;
pub(crate) use workspace::Builder;

impl Builder<'_> {
    pub fn release(&self, recipe: &Recipe, out: &Path) -> Result<()> {
        // What the machine lacks should show before minutes of work, not after.
        let debian = Debian::new(self)?;
        tool::QEMU.find()?;
        tool::MKE2FS.find()?;

        let tree = out.join(PROGRAMS_DIR);
        let mut packages = Vec::new();
        if recipe.is_upstreams() {
            packages.extend(upstream::install(self, recipe, &tree)?);
        }
        packages.extend(conda::install(self, &recipe.packages, &tree)?);
        self.step("Fetching Debian's programs");
        let unpacked = self.debian_programs(&debian)?;
        self.step("Installing the guest's Debian system");
        let system = debian.fetch(&Selection::system(Suite::Trixie, &[]))?;

        self.step("Assembling the programs and images");
        programs::install(recipe, &unpacked, &tree)?;
        let image = GuestImage::in_dir(&out.join(GUEST_DIR));
        let boot = self.boot_files(&system, &image)?;
        packages.extend(debian::packages(&unpacked.path("boot"))?);
        packages.extend(debian::packages(&boot)?);
        // containerd's package brings Debian's runc, which goes into no release.
        packages.retain(|package| {
            package.source != Source::Debian
                || !(package.name == "runc" || recipe.replaces(&package.name))
        });
        packages.sort();
        packages.dedup();
        let images = images::make_all(&unpacked, &packages, &tree, self.work)?;
        let files = manifest::digest_tree(&tree)?;
        let manifest = Manifest {
            format: FORMAT,
            kubernetes_version: recipe.kubernetes,
            images,
            packages,
            files,
        };
        files::write(&tree.join(MANIFEST_FILE), &manifest::to_json(&manifest)[..], files::PLAIN)?;

        self.step("Writing the guest's disk");
        disk::make(&unpacked, &system, Some(&tree), &image.disk, self.work)?;
        self.step("Booting the guest once, to import the images");
        preload::run(&image, &manifest.images, self.work)?;
        self.step("Recording digests");
        Index::create(out)
    }

    pub fn bare_guest(&self, suite: Suite, out: &Path) -> Result<()> {
        let debian = Debian::new(self)?;
        self.step("Fetching the build's tools from Debian");
        let unpacked = self.debian_programs(&debian)?;
        self.step("Installing the guest's Debian system");
        let system = debian.fetch(&bare_system(suite))?;
        self.step("Writing the guest's disk");
        let image = GuestImage::in_dir(out);
        self.boot_files(&system, &image)?;
        disk::make(&unpacked, &system, None, &image.disk, self.work)
    }

    fn debian_programs(&self, debian: &Debian) -> Result<Unpacked> {
        let tar =
            debian.fetch(&Selection::files_of(&[DEBIAN_PROGRAMS, DEBIAN_BUILD_TOOLS].concat()))?;
        let root = self.work.join("debian");
        debian::unpack(
            &tar,
            &[
                "boot",
                "etc/keepalived",
                "etc/mke2fs.conf",
                "usr/bin",
                "usr/lib",
                "usr/sbin",
                ALERTMANAGER_TEMPLATES,
            ],
            &root,
        )?;
        Ok(Unpacked::new(root))
    }

    /// Writes the image's kernel and initrd, and returns the system's unpacked `/boot`.
    fn boot_files(&self, system: &Path, image: &GuestImage) -> Result<PathBuf> {
        let root = self.work.join("system");
        debian::unpack(system, &["boot"], &root)?;
        let boot = root.join("boot");
        files::copy(&boot.join("vmlinux"), &image.kernel, files::PLAIN)?;
        initrd::make(&boot.join("initrd"), &image.initrd)?;
        Ok(boot)
    }

    fn step(&self, step: &'static str) {
        (self.progress)(Progress::Step(step));
    }
}

fn bare_system(suite: Suite) -> Selection {
    match suite {
        Suite::Bookworm => Selection::system(suite, &["sudo"]),
        Suite::Trixie => Selection::system(suite, &["sudo", "ignition"]),
    }
}

/// Changes whenever a build would make a different release, new Debian versions aside.
pub(crate) fn release_digest(recipe: &Recipe) -> String {
    let debian = (DEBIAN_PROGRAMS, WRAPPED_PROGRAMS, ANCHORED_PROGRAMS, IPTABLES, IPTABLES_NAMES);
    let unpinned = if recipe.is_upstreams() {
        format!("{}{:?}", recipe.kubernetes, recipe.downloads)
    } else {
        String::new()
    };
    let recipe = (
        &recipe.packages,
        ANCHORED_CONDA_PROGRAMS,
        debian,
        PROGRAM_DATA,
        WRAPPER,
        PRELOAD,
        guest_digest(&Selection::system(Suite::Trixie, &[])),
    );
    files::sha256(format!("{recipe:?}{unpinned}").as_bytes())
}

pub(crate) fn bare_guest_digest(suite: Suite) -> String {
    guest_digest(&bare_system(suite))
}

fn guest_digest(system: &Selection) -> String {
    let recipe = (REVISION, system.digest(), INIT, GUEST_FILES, GUEST_UNITS, GUEST_OMISSIONS);
    files::sha256(format!("{recipe:?}").as_bytes())
}
