//! Which place in the cluster, if any, a host may have.

use std::net::Ipv4Addr;

use garboard_api::{ClusterSpec, Member};
use garboard_config::Role;
use garboard_sys::files;

use crate::protocol::{Application, Refusal, is_host_name};
use crate::registry::Place;

const SHORTEST_KEY: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Placement<'a> {
    /// It has this place already, and lost the answer that said so.
    Holds(&'a Place),
    /// The host list has kept this place for it.
    Listed(&'a Place),
    NeedsApproval(Member),
}

pub fn holder(application: &Application) -> String {
    files::digest(&application.key.0)
}

/// `role` is the credential's. No outcome gives the host a place of another role.
pub fn decide<'a>(
    application: &Application,
    role: Role,
    places: &'a [Place],
    cluster: &ClusterSpec,
    has_host_list: bool,
) -> Result<Placement<'a>, Refusal> {
    if application.key.0.len() < SHORTEST_KEY {
        return Err(Refusal::Invalid("the host's key is too short".into()));
    }
    let of_this_role = |place: &'a Place| match place.member.role {
        needed if needed == role => Ok(place),
        needed => Err(Refusal::WrongRole { held: role, needed }),
    };
    let holder = Some(holder(application));
    if let Some(place) = places.iter().find(|place| place.holder == holder) {
        return of_this_role(place).map(Placement::Holds);
    }
    if !has_host_list {
        return newcomer(application, role, places, cluster).map(Placement::NeedsApproval);
    }
    let listed = places.iter().find(|place| application.addresses.contains(&place.member.address));
    let place = of_this_role(listed.ok_or_else(|| {
        Refusal::Conflict(format!(
            "no host in platform.none.hosts has one of the addresses {:?}: add it, and run `garboard create ignition-configs` again",
            application.addresses
        ))
    })?)?;
    if place.is_taken() { Err(taken(&place.member)) } else { Ok(Placement::Listed(place)) }
}

fn newcomer(
    application: &Application,
    role: Role,
    places: &[Place],
    cluster: &ClusterSpec,
) -> Result<Member, Refusal> {
    let name = application.name.clone();
    if !is_host_name(&name) || is_a_service_name(&name, cluster) {
        return Err(Refusal::Invalid(format!("a host cannot be named {name:?}")));
    }
    let Some(&address) = application.addresses.first() else {
        return Err(Refusal::Invalid(format!("{name} has no address")));
    };
    check_address(address, cluster).map_err(Refusal::Invalid)?;
    let others: Vec<_> = places.iter().map(|place| place.member.clone()).collect();
    let pod_subnet = cluster.free_pod_subnet(&others).ok_or_else(|| {
        Refusal::Conflict(format!("networking.clusterNetwork has no share left for {name}"))
    })?;
    let member = Member { name, role, address, pod_subnet, is_node: true };
    check_room(&member, &others, cluster).map(|()| member)
}

/// Whether `member` can be in a cluster with `others`.
pub fn check_room(
    member: &Member,
    others: &[Member],
    cluster: &ClusterSpec,
) -> Result<(), Refusal> {
    let is_same = |other: &&Member| other.name == member.name || other.address == member.address;
    if let Some(other) = others.iter().find(is_same) {
        return Err(taken(other));
    }
    if others.iter().any(|other| other.pod_subnet == member.pod_subnet) {
        return Err(Refusal::Conflict(format!("another host took {}", member.pod_subnet)));
    }
    let masters = others.iter().filter(|other| other.is_master()).count();
    if member.is_master() && masters >= cluster.control_plane_replicas as usize {
        return Err(Refusal::Conflict(format!(
            "the control plane is full: controlPlane.replicas is {}",
            cluster.control_plane_replicas
        )));
    }
    Ok(())
}

pub fn check_address(address: Ipv4Addr, cluster: &ClusterSpec) -> Result<(), String> {
    let networks = &cluster.networking;
    if networks.cluster_network.contains(&address) || networks.service_network.contains(&address) {
        return Err(format!("the host's address {address} is in the pod or the service network"));
    }
    if address.is_loopback() || address.is_unspecified() || address.is_multicast() {
        return Err(format!("other hosts cannot reach the address {address}"));
    }
    Ok(())
}

/// A kubelet gets a certificate for its name, from the authority that vouches for these too.
fn is_a_service_name(name: &str, cluster: &ClusterSpec) -> bool {
    [cluster.api_name(), cluster.internal_api_name()].iter().any(|api| api == name)
        || name == "kubernetes"
        || name.starts_with("kubernetes.default")
        || name.ends_with(&format!(".{}", cluster.apps_domain()))
}

fn taken(Member { name, address, .. }: &Member) -> Refusal {
    Refusal::Conflict(format!(
        "another machine has joined as {name} at {address}. If this one replaces it: kubectl delete node/{name} host/{name}"
    ))
}

#[cfg(test)]
mod tests {
    use garboard_api::{Registries, Routing};
    use garboard_config::Secret;

    use super::*;

    fn cluster() -> ClusterSpec {
        let text = garboard_config::DEFAULT_INSTALL_CONFIG;
        let config = garboard_config::parse(text.as_bytes()).config.unwrap();
        ClusterSpec {
            add_ons: None,
            platform_digest: String::new(),
            generation: 0,
            revision: None,
            id: "id".into(),
            domain: "demo.example.test".into(),
            control_plane_replicas: 1,
            worker_replicas: 1,
            networking: config.networking,
            routing: Routing::LoadBalancer,
            certificate_lifetime: config.certificate_lifetime,
            join_lifetime: config.join_lifetime,
            registries: Registries::default(),
            worker_pools: Vec::new(),
            masters_schedulable: false,
            backups: config.backups,
            admin_certificates: Vec::new(),
        }
    }

    fn application(name: &str, octet: u8) -> Application {
        let key = Secret(format!("{name:-<32}"));
        Application { name: name.into(), addresses: vec![[192, 0, 2, octet].into()], key }
    }

    /// The master `m` at .1 and the worker `w` at .2 have joined. The worker `free` at .3 has not.
    fn places() -> Vec<Place> {
        let place = |name: &str, role, octet: u8| Place {
            member: Member {
                name: name.into(),
                role,
                address: [192, 0, 2, octet].into(),
                pod_subnet: format!("10.128.{}.0/23", (octet - 1) * 2).parse().unwrap(),
                is_node: true,
            },
            holder: (name != "free").then(|| holder(&application(name, octet))),
            has_node: false,
            resource_version: None,
        };
        vec![
            place("m", Role::Master, 1),
            place("w", Role::Worker, 2),
            place("free", Role::Worker, 3),
        ]
    }

    fn outcome(application: &Application, role: Role, has_host_list: bool) -> String {
        match decide(application, role, &places(), &cluster(), has_host_list) {
            Ok(Placement::Holds(place)) => format!("holds {}", place.member.name),
            Ok(Placement::Listed(place)) => format!("listed {}", place.member.name),
            Ok(Placement::NeedsApproval(new)) => format!("asks {} {}", new.role, new.pod_subnet),
            Err(refusal) => format!("{} {refusal}", refusal.status().as_u16()),
        }
    }

    #[test]
    fn with_a_list_a_place_goes_to_the_first_machine_with_its_address() {
        let ask = |name, octet| outcome(&application(name, octet), Role::Worker, true);
        assert_eq!(ask("localhost", 3), "listed free");
        assert_eq!(ask("w", 2), "holds w");
        assert!(ask("other", 2).starts_with("409 another machine has joined as w"));
        assert!(ask("other", 9).starts_with("409 no host in platform.none.hosts"));
    }

    #[test]
    fn a_place_that_was_filled_over_ssh_is_taken() {
        let mut places = places();
        places[2].has_node = true;
        let admission = decide(&application("x", 3), Role::Worker, &places, &cluster(), true);
        assert!(matches!(admission, Err(Refusal::Conflict(_))));
    }

    #[test]
    fn without_a_list_a_new_host_needs_approval() {
        let ask = |name, octet, role| outcome(&application(name, octet), role, false);
        assert_eq!(ask("new", 9, Role::Worker), "asks worker 10.128.6.0/23");
        assert!(ask("new", 2, Role::Worker).starts_with("409 another machine has joined as w"));
        assert!(ask("free", 9, Role::Worker).starts_with("409 another machine"));
        assert!(ask("new", 9, Role::Master).starts_with("409 the control plane is full"));
    }

    #[test]
    fn a_workers_credential_never_gets_a_control_plane_place() {
        for (name, has_host_list) in [("m", true), ("m", false), ("other", true)] {
            let found = outcome(&application(name, 1), Role::Worker, has_host_list);
            assert!(found.starts_with("403 "), "{found}");
        }
    }

    #[test]
    fn names_and_addresses_that_a_host_cannot_have_are_refused() {
        let names = ["", "A", "a..b", "-a", "a\nb", "localhost", "192.0.2.1", "kubernetes.default"];
        let own_names = ["api-int.demo.example.test", "shop.apps.demo.example.test"];
        for name in names.into_iter().chain(own_names) {
            assert!(
                outcome(&application(name, 9), Role::Worker, false).starts_with("400 "),
                "{name}"
            );
        }
        for addresses in
            [vec![], vec![[127, 0, 0, 1].into()], vec![cluster().api_service_address()]]
        {
            let application = Application { addresses, ..application("new", 9) };
            assert!(outcome(&application, Role::Worker, false).starts_with("400 "));
        }
    }
}
