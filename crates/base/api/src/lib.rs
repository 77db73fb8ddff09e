//! What the installer, the operators and the agent agree on: a host's configuration, its identities, where its files
//! lie, and what its agent is asked.

mod add_ons;
pub mod agent;
mod bundle;
mod fact;
mod identity;
mod layout;
pub mod manifest_file;
mod operators;
pub mod ports;
mod registries;
mod revision;
mod spec;
pub mod vitals;

pub use add_ons::*;
pub use bundle::*;
pub use fact::Fact;
pub use identity::*;
pub use layout::Layout;
pub use operators::OperatorsConfig;
pub use registries::Registries;
pub use revision::*;
pub use spec::*;
