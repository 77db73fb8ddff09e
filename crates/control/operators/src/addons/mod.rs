//! Each add-on is one folder: its manifests, its role, what it serves and the operator that tests it.

mod add_on_server;
mod authentication;
mod console;
mod dns;
mod image_registry;
mod ingress;
mod load_balancer;
mod machine_api;
mod monitoring;
mod network;
mod oc;
mod projects;
mod routes;
mod service_ca;
mod storage;

use std::collections::BTreeSet;

use garboard_config::Capability;

use crate::framework::AddOn;

const ALL: [AddOn; 15] = [
    network::ADD_ON,
    dns::ADD_ON,
    ingress::ADD_ON,
    storage::ADD_ON,
    add_on_server::ADD_ON,
    oc::ADD_ON,
    authentication::ADD_ON,
    projects::ADD_ON,
    routes::ADD_ON,
    service_ca::ADD_ON,
    image_registry::ADD_ON,
    monitoring::ADD_ON,
    load_balancer::ADD_ON,
    console::ADD_ON,
    machine_api::ADD_ON,
];

/// Those of a cluster with these capabilities.
pub fn of(capabilities: Option<&BTreeSet<Capability>>) -> Vec<AddOn> {
    ALL.into_iter().filter(|add_on| add_on.is_among(capabilities)).collect()
}
