//! A release is everything that a cluster runs and Garboard did not write: the upstream programs,
//! the container images made from them, and a guest (kernel and disk) with both in place.
//!
//! The [`guest`] module boots its guest under QEMU. `garboard-release-build` makes releases.

pub mod archive;
mod copy;
pub mod error;
pub mod files;
pub mod guest;
pub mod manifest;
mod release;
pub mod tool;

pub use archive::{unpack_programs, unpack_programs_archive};
pub use copy::Parts;
pub use error::{Error, Result};
pub use manifest::{FileDigest, Image, Manifest, Package, Role, Source};
pub use manifest::{GUEST_DIR, PROGRAMS_DIR};
pub use release::Release;

/// The image of a pod's sandbox container.
pub const PAUSE_IMAGE: &str = "garboard.local/pause:latest";
/// CoreDNS, with the entrypoint `/coredns`.
pub const COREDNS_IMAGE: &str = "garboard.local/coredns:latest";
/// Traefik, with the entrypoint `/traefik`.
pub const TRAEFIK_IMAGE: &str = "garboard.local/traefik:latest";
/// The image registry as `/registry`, with BusyBox's commands.
pub const REGISTRY_IMAGE: &str = "garboard.local/registry:latest";
/// BusyBox's commands, for smoke tests and debugging.
pub const TOOLS_IMAGE: &str = "garboard.local/tools:latest";

/// Where hosts keep the programs tree. containerd, runc and the kubelet run only from here.
pub const HOST_PROGRAMS: &str = "/opt/garboard";
/// containerd's root, which already holds the images in the release's guest.
pub const CONTAINERD_ROOT: &str = "/var/lib/garboard/containerd";
/// Holds an empty file named [`Image::sha256`] for each image that a host has imported.
pub const IMAGE_MARKERS: &str = "/var/lib/garboard/images";
