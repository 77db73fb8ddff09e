//! Garboard's objects in the Kubernetes API, and ways to reach and watch them.

mod cache;
mod client;
mod config;
pub mod console;
pub mod drain;
mod host;
mod managed_fields;
pub mod names;
mod node;
mod status;
pub mod volumes;
mod watch;

pub use cache::Cache;
pub use client::{
    WriteError, absent_is_fine, apply, apply_status, client, client_by_name, client_with_token,
    describe, promptly, retrying_client, within,
};
pub use config::ClusterConfig;
pub use host::{Host, join_token_secret};
pub use node::{node_problem, trim_node};
pub use status::*;
pub use watch::{Changes, Signal, Watch};
