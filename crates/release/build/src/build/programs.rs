//! Frees dynamically linked programs from the host's C library.
//!
//! Most get a wrapper that starts them through the tree's loader. Those that execute themselves
//! again are anchored instead: they name a loader under `/opt/garboard` as their interpreter, and
//! that loader looks for libraries beside itself first. Both edits overwrite one path in place,
//! for moving anything in a Go program, as patchelf does, can break it.

use std::collections::BTreeSet;
use std::path::Path;

use garboard_release::HOST_PROGRAMS;
use garboard_release::error::Result;
use garboard_release::files::{self, EXECUTABLE, PLAIN};

use super::base::{
    ALERTMANAGER_TEMPLATES, ANCHORED_CONDA_PROGRAMS, ANCHORED_PROGRAMS, IPTABLES, IPTABLES_NAMES,
    PROGRAM_DATA, WRAPPED_PROGRAMS, WRAPPER,
};
use super::unpacked::{LOADER, Unpacked};
use super::workspace::unexpected;
use crate::recipe::Recipe;

const ANCHORED_LOADER: &str = "lib/ld.so";
/// The interpreter's path follows the ELF headers.
const HEADERS_SIZE: usize = 8192;

/// Adds Debian's programs and their libraries to a tree that holds the others. Downloads are static, and stay as they are.
pub fn install(recipe: &Recipe, debian: &Unpacked, tree: &Path) -> Result<()> {
    let [wrapped, anchored, anchored_conda] =
        [WRAPPED_PROGRAMS, ANCHORED_PROGRAMS, ANCHORED_CONDA_PROGRAMS].map(|programs| {
            Vec::from_iter(
                programs.iter().copied().filter(|program| !recipe.downloads_program(name(program))),
            )
        });
    let mut libraries = BTreeSet::new();
    let mut take = |from: &Path, to: String, mode| {
        libraries.extend(debian.libraries_of(from)?);
        files::copy(from, &tree.join(to), mode)
    };
    for program in wrapped.iter().chain([&IPTABLES]) {
        take(&debian.path(program), format!("libexec/{}", name(program)), EXECUTABLE)?;
    }
    for program in &anchored {
        take(&debian.path(program), format!("bin/{}", name(program)), EXECUTABLE)?;
    }
    let extensions = debian.library("xtables");
    for extension in files::walk(&extensions)? {
        take(&extensions.join(&extension), format!("lib/xtables/{extension}"), PLAIN)?;
    }
    for (from, to) in PROGRAM_DATA {
        files::copy(&debian.path(from), &tree.join(to), PLAIN)?;
    }
    let alertmanager = tree.join("libexec/prometheus-alertmanager");
    edit(&alertmanager, &alertmanager, find_templates_in_working_directory)?;
    if anchored_conda.contains(&"runc") {
        let runc = tree.join("bin/runc");
        edit(&runc, &runc, forget_build_directories)?;
    }
    for program in &anchored_conda {
        libraries.extend(debian.libraries_of(&tree.join("bin").join(program))?);
    }
    for library in libraries {
        files::copy(&debian.library(&library), &tree.join("lib").join(library), PLAIN)?;
    }

    for name in wrapped.iter().chain(IPTABLES_NAMES).map(|program| name(program)) {
        files::write(&tree.join("bin").join(name), WRAPPER.as_bytes(), EXECUTABLE)?;
        files::copy(&debian.library(LOADER), &tree.join("lib/loaders").join(name), EXECUTABLE)?;
    }
    edit(&debian.library(LOADER), &tree.join(ANCHORED_LOADER), anchor_loader)?;
    for name in anchored.iter().chain(&anchored_conda).map(|program| name(program)) {
        let program = tree.join("bin").join(name);
        edit(&program, &program, anchor_program)?;
    }
    Ok(())
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn edit(from: &Path, to: &Path, change: fn(&mut [u8]) -> Option<()>) -> Result<()> {
    let mut bytes = files::read(from)?;
    change(&mut bytes)
        .ok_or_else(|| unexpected(format!("{} lacks the usual paths", from.display())))?;
    files::write(to, &bytes[..], EXECUTABLE)
}

fn anchor_program(program: &mut [u8]) -> Option<()> {
    let headers = program.get_mut(..HEADERS_SIZE)?;
    overwrite(
        headers,
        &format!("/lib64/{LOADER}"),
        &format!("{HOST_PROGRAMS}/{ANCHORED_LOADER}"),
        0,
    )
}

fn anchor_loader(loader: &mut [u8]) -> Option<()> {
    // The loader knows this directory's length, so slashes fill it up.
    overwrite(loader, "/lib/x86_64-linux-gnu/", &format!("{HOST_PROGRAMS}/lib"), b'/')?;
    // The host's cache would come first, and lead to the host's libraries.
    overwrite(loader, "/etc/ld.so.cache", "/nonexistent", 0)
}

/// Debian's Alertmanager has no flag for them. A Go string's length is fixed, so slashes fill it up.
fn find_templates_in_working_directory(program: &mut [u8]) -> Option<()> {
    let old = format!("/{ALERTMANAGER_TEMPLATES}");
    let starts: Vec<_> = memchr::memmem::find_iter(program, &old).collect();
    for &start in &starts {
        program[start..start + old.len()].fill(b'/');
        program[start] = b'.';
    }
    (!starts.is_empty()).then_some(())
}

/// conda-forge's runc looks for libraries under `/home/conda` first, where on a host a user of
/// that name could put their own.
fn forget_build_directories(program: &mut [u8]) -> Option<()> {
    let (old, new) = (b"\0/home/conda/feedstock_root/", b"\0/nonexistent\0");
    let start = program.windows(old.len()).position(|window| window == old)?;
    // The string's end stays, for the linker may have shared it with another.
    program[start..start + new.len()].copy_from_slice(new);
    Some(())
}

/// Overwrites each C string `old` but its twin under `/usr`. Fails if there is none, or `new` is longer.
fn overwrite(bytes: &mut [u8], old: &str, new: &str, padding: u8) -> Option<()> {
    let string = [old.as_bytes(), &[0]].concat();
    let is_whole = |start: usize| !bytes[..start].ends_with(b"/usr");
    let starts: Vec<_> =
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&string) && is_whole(at)).collect();
    for &start in &starts {
        let (text, rest) = bytes[start..start + old.len()].split_at_mut_checked(new.len())?;
        text.copy_from_slice(new.as_bytes());
        rest.fill(padding);
    }
    (!starts.is_empty()).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loader_changes_only_in_its_first_directory_and_its_cache() {
        let mut loader =
            b"\0/lib/x86_64-linux-gnu/\0/usr/lib/x86_64-linux-gnu/\0/etc/ld.so.cache\0".to_vec();
        assert_eq!(anchor_loader(&mut loader), Some(()));
        assert_eq!(
            loader,
            b"\0/opt/garboard/lib/////\0/usr/lib/x86_64-linux-gnu/\0/nonexistent\0\0\0\0\0"
        );
    }

    #[test]
    fn no_library_is_looked_for_where_the_package_was_built() {
        let mut strings =
            b"\0libc.so.6\0/home/conda/feedstock_root/a/lib:/home/conda/b\0free\0".to_vec();
        assert_eq!(forget_build_directories(&mut strings), Some(()));
        let strings: Vec<_> = strings.split(|byte| *byte == 0).collect();
        assert_eq!(strings[1..3], [&b"libc.so.6"[..], b"/nonexistent"]);
        assert_eq!(strings[4], b"free");
    }

    #[test]
    fn a_program_without_the_usual_interpreter_is_refused() {
        assert_eq!(anchor_program(&mut [0; HEADERS_SIZE]), None);
    }
}
