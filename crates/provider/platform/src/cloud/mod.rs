//! What all clouds have in common. A provider implements [`Cloud`] and `Settings`, and [`OnCloud`] makes that a platform.

pub mod attempts;
pub mod boot;
pub mod evidence;
pub mod findings;
pub mod firewall;
pub mod fleet;
pub mod http;
mod platform;
pub mod settings;
pub mod teardown;
pub mod waiting;

pub use self::platform::{Cloud, Listed, OnCloud};
