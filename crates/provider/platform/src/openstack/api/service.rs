//! OpenStack's services.

/// Stein's. It has tags on new servers, and a type for their root volumes.
pub const COMPUTE_MICROVERSION: &str = "compute 2.67";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Balancer,
    Compute,
    Identity,
    Image,
    Network,
    Volume,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Balancer => "Octavia",
            Self::Compute => "Nova",
            Self::Identity => "Keystone",
            Self::Image => "Glance",
            Self::Network => "Neutron",
            Self::Volume => "Cinder",
        }
    }

    /// In a catalogue. The first is the official one.
    pub fn types(self) -> &'static [&'static str] {
        match self {
            Self::Balancer => &["load-balancer"],
            Self::Compute => &["compute"],
            Self::Identity => &["identity"],
            Self::Image => &["image"],
            Self::Network => &["network"],
            Self::Volume => &["block-storage", "volumev3", "block-store"],
        }
    }

    /// A catalogue may give a URL with the version or without, and with the project after it.
    pub fn versioned(self, url: &str) -> String {
        let versions: &[&str] = match self {
            Self::Balancer => &["v2", "v2.0"],
            Self::Compute => &["v2.1"],
            Self::Identity | Self::Volume => &["v3"],
            Self::Image => &["v2"],
            Self::Network => &["v2.0"],
        };
        let url = url.trim_end_matches('/');
        let has_version = url.split('/').skip(3).any(|part| versions.contains(&part));
        if has_version { url.into() } else { format!("{url}/{}", versions[0]) }
    }
}
