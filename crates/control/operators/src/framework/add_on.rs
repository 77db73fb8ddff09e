//! What an add-on's folder tells the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use garboard_api::ClusterSpec;
use garboard_config::Capability;

use super::{Account, Starter};
use crate::serving::{Mounts, Server};

pub struct AddOn {
    pub account: Account,
    pub presence: Presence,
    pub manifests: &'static [Manifest],
    /// For the blanks in its manifests, which are written `${NAME}`.
    pub values: fn(&ClusterSpec) -> Vec<(&'static str, String)>,
    /// On the control-plane host that leads.
    pub start: fn(&mut Starter),
    /// On every control-plane host, in the add-on server.
    pub serve: fn(&Arc<Server>, &mut Mounts) -> Result<()>,
}

/// Which clusters have an add-on.
#[derive(Clone, Copy)]
pub enum Presence {
    Always,
    /// All but those of the first release, until they are upgraded.
    WithAddOnServer,
    Optional(Capability),
}

impl AddOn {
    pub fn is_among(&self, capabilities: Option<&BTreeSet<Capability>>) -> bool {
        match self.presence {
            Presence::Always => true,
            Presence::WithAddOnServer => capabilities.is_some(),
            Presence::Optional(capability) => {
                capabilities.is_some_and(|it| it.contains(&capability))
            }
        }
    }
}

/// Users edit these in the install directory, so a name never changes.
pub struct Manifest {
    pub name: &'static str,
    pub template: &'static str,
    /// Whether a cluster has it.
    pub is_for: fn(&ClusterSpec) -> bool,
}

/// A file beside the module.
macro_rules! manifest {
    ($name:literal) => {
        $crate::framework::manifest!($name, |_| true)
    };
    ($name:literal, $is_for:expr) => {
        $crate::framework::Manifest { name: $name, template: include_str!($name), is_for: $is_for }
    };
}
pub(crate) use manifest;
