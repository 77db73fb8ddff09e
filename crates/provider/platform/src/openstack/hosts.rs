//! A host from its launch to its removal, alike for the installer and for the cluster's own operators.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use base64::prelude::*;
use garboard_api::{ClusterSpec, HostBundle, Member, OpenStackSpec};
use garboard_config::{NetworkType, OpenStackMachines, Role};
use garboard_pki::random_bytes;
use garboard_provider::{Instance, Refusal};
use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::api::{Service, of_fault, part};
use super::entrances;
use super::project::{Found, Project};
use super::resources::credentials::Access;
use super::resources::firewall::Groups;
use super::resources::images::{self, Image, Release};
use super::resources::network::{self, Port, PortOrder, Subnet};
use super::resources::servers::{self, Flavor, Server};
use super::resources::user_data;
use crate::cloud::waiting::wait_for;

/// What all launches share.
pub struct Launch<'a> {
    pub project: &'a Project,
    pub spec: &'a OpenStackSpec,
    pub cluster: &'a ClusterSpec,
    pub access: &'a Access,
    pub subnet: &'a Found<Subnet>,
    pub groups: &'a Groups,
    pub system: &'a Image,
    pub release: &'a Release,
    pub patience: Duration,
}

pub struct Order<'a> {
    pub name: &'a str,
    pub role: Role,
    pub pod_subnet: Ipv4Net,
    pub machines: &'a OpenStackMachines,
    pub flavor: &'a Flavor,
    pub server_group: &'a str,
    /// In the order to try them. With none, Nova chooses.
    pub zones: Vec<String>,
}

/// No name of a pool can make it that of another part.
pub fn port_part(host: &str) -> String {
    format!("{host}-port")
}

impl Launch<'_> {
    /// Returns once Nova has found it a hypervisor. A zone with no room is followed by the next.
    pub async fn run(&self, order: &Order<'_>) -> Result<Instance> {
        let launch = async {
            let (project, port) = (self.project, self.port(order).await?);
            let mut failure = anyhow!("its pool has no zone");
            for zone in order.zones.iter().map(Some).chain(order.zones.is_empty().then_some(None)) {
                let server = self.place(order, &port, zone).await?;
                let Some(fault) = server.failure().map(of_fault) else {
                    return server
                        .instance(&servers::region(project).await?)
                        .context("its server has lost its metadata");
                };
                if server.is_seeded() {
                    return Err(fault)
                        .context("its server may have data, so it is yours to delete");
                }
                servers::delete(project, &server).await?;
                if fault.refusal != Refusal::Capacity {
                    return Err(fault.into());
                }
                failure = fault.into();
            }
            Err(failure)
        };
        launch.await.with_context(|| format!("cannot launch {}", order.name))
    }

    async fn port(&self, order: &Order<'_>) -> Result<Found<Port>> {
        let (is_master, addresses, networking) = (
            order.role == Role::Master,
            self.cluster.virtual_addresses(),
            &self.cluster.networking,
        );
        let mut groups = vec![self.groups.node.id.clone()];
        groups.extend(is_master.then(|| self.groups.master.id.clone()));
        groups.extend_from_slice(&order.machines.security_groups);
        let mut may_hold = Vec::from_iter(
            addresses
                .api
                .filter(|_| is_master)
                .into_iter()
                .chain(addresses.ingress)
                .map(Ipv4Net::from),
        );
        // A network of the user's may send with the pods' own addresses.
        may_hold.extend(
            (networking.network_type == NetworkType::None).then_some(networking.cluster_network),
        );
        network::port(
            self.project,
            &port_part(order.name),
            self.subnet,
            PortOrder { address: None, groups: &groups, may_hold: &may_hold },
        )
        .await
    }

    async fn place(
        &self,
        order: &Order<'_>,
        port: &Found<Port>,
        zone: Option<&String>,
    ) -> Result<Server> {
        let project = self.project;
        let find = || async { Ok(servers::find(project, order.name).await?.map(|it| it.id)) };
        let create = || async {
            // That of an earlier server of this name.
            images::delete_seed(project, order.name).await?;
            let answer = project
                .api
                .call(Service::Compute.post("/servers", self.request(order, port, zone).await?))
                .await?;
            part(&answer["server"], "id")
        };
        let id: String = project.attempts.once(&project.name(order.name), find, create).await?;
        let look =
            || async { Ok(Some(servers::get(project, &id).await?).filter(Server::is_placed)) };
        wait_for("Nova to find a hypervisor", self.patience, look).await
    }

    async fn request(
        &self,
        order: &Order<'_>,
        port: &Found<Port>,
        zone: Option<&String>,
    ) -> Result<Value> {
        let (boot, seed) = (self.access.boot_api().session().await?, random_uuid()?);
        let host = Member {
            name: order.name.into(),
            role: order.role,
            address: port.address()?,
            pod_subnet: order.pod_subnet,
            is_node: true,
        };
        let mut server = json!({
            "name": self.project.name(order.name),
            "flavorRef": order.flavor.id,
            "networks": [{"port": port.id}],
            "tags": [self.project.tag()],
            "metadata": servers::metadata(&host, &seed, boot.grant.expires_at),
            // It then boots on a network with no metadata service too.
            "config_drive": true,
            "user_data": BASE64_STANDARD.encode(user_data::cloud_config(order.name, &self.spec.ssh_keys, self.release, &seed, &boot)?),
        });
        if let Some(zone) = zone {
            server["availability_zone"] = json!(zone);
        }
        match &order.machines.root_volume {
            Some(volume) => {
                let mut disk = json!({"boot_index": 0, "source_type": "image", "uuid": self.system.id, "destination_type": "volume",
                    "volume_size": volume.size_gib, "delete_on_termination": true});
                if let Some(kind) = &volume.volume_type {
                    disk["volume_type"] = json!(kind);
                }
                server["block_device_mapping_v2"] = json!([disk]);
            }
            None => server["imageRef"] = json!(self.system.id),
        }
        Ok(json!({"server": server, "os:scheduler_hints": {"group": order.server_group}}))
    }
}

fn random_uuid() -> Result<String> {
    let digits = hex::encode(random_bytes::<16>()?);
    Ok([0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]).join("-"))
}

/// Returns whether the instance gets this bundle, and not one from an earlier attempt.
pub async fn seed(
    project: &Project,
    access: &Access,
    instance: &Instance,
    bundle: &HostBundle,
) -> Result<bool> {
    let server = servers::get(project, servers::id_of(&instance.id)).await?;
    if server.is_seeded() {
        return Ok(false);
    }
    let is_new =
        images::put_seed(project, server.host(), server.seed(), &user_data::seed(bundle, access)?)
            .await?;
    servers::mark_seeded(project, &server).await?;
    Ok(is_new)
}

/// The port goes last: it tells that something may be left.
pub async fn remove(project: &Project, host: &str) -> Result<()> {
    images::delete_seed(project, host).await?;
    if let Some(server) = servers::find(project, host).await? {
        servers::delete(project, &server).await?;
    }
    entrances::drop_departed(project).await?;
    match project.find::<Port>(&port_part(host)).await? {
        Some(port) => project.delete(&port).await,
        None => Ok(()),
    }
}

/// The host whose port has the address.
pub async fn at(project: &Project, address: Ipv4Addr) -> Result<Option<String>> {
    let ports = project.owned::<Port>().await?;
    let port = ports.iter().find(|it| it.address().is_ok_and(|it| it == address));
    Ok(port.and_then(|it| project.part_of(it)?.strip_suffix(&port_part(""))).map(String::from))
}
