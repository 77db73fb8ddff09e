//! Reads and validates `install-config.yaml`.
//!
//! `document` finds the config in the user's bytes, `yaml` makes a tree that remembers its lines,
//! and each module of `sections` reads one part of it through `field`, which collects the problems.

mod add_ons;
mod aws;
mod backups;
mod document;
mod field;
mod gcp;
mod model;
mod openstack;
mod parse;
mod pool;
mod problem;
mod sections;
mod settings;
mod text;
mod version;
mod yaml;

pub use add_ons::{Capability, VirtualAddresses};
pub use aws::{AwsMachines, AwsPlatform, RootVolume, Spot};
pub use backups::{BackupSchedule, Backups};
pub use gcp::{GcpMachines, GcpNetwork, GcpPlatform};
pub use model::*;
pub use openstack::{CinderVolume, OpenStackMachines, OpenStackPlatform, ServerGroupPolicy};
pub use parse::{Outcome, parse, parse_kubelet_settings};
pub use pool::{Taint, TaintEffect, WorkerPool};
pub use problem::{Problem, Severity};
pub use sections::is_login;
pub use settings::*;
pub use version::KubernetesVersion;

/// The file that is written when the user has none.
pub const DEFAULT_INSTALL_CONFIG: &str = include_str!("default-install-config.yaml");
