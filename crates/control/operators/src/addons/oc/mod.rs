//! What `oc debug`, `oc adm must-gather` and `oc adm node-logs` expect of an OpenShift cluster.

mod node_logs;

use garboard_release::TOOLS_IMAGE;

use crate::framework::{Account, AddOn, Presence, manifest};

pub const ADD_ON: AddOn = AddOn {
    account: Account::ADD_ON_SERVER,
    presence: Presence::WithAddOnServer,
    manifests: &[manifest!("0000_50_oc.yaml")],
    values: |_| vec![("TOOLS_IMAGE", TOOLS_IMAGE.into())],
    start: |_| {},
    serve: |server, mounts| {
        mounts.public(node_logs::routes(server.clone()));
        Ok(())
    },
};
