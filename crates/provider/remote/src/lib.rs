//! Runs commands on hosts over SSH, and checks them before an install.

mod fan_out;
mod preflight;
pub mod probe;
mod ssh;

pub use fan_out::{DEFAULT_CONCURRENCY, for_each_host};
pub use preflight::{Area, Finding, PreflightOptions, preflight, some_of};
pub use ssh::{Cause, Error, NewHostKey, Output, Result, Ssh, SshOptions, Tunnel, quote};
