//! Which Service gets which address.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use garboard_api::{AddOnSettings, ports};
use garboard_cluster::names;
use garboard_provider::Entrance;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{LoadBalancerIngress, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

/// Marks the Services whose address came from here, and not from a load balancer of the user's.
const CONDITION: &str = "garboard.io/LoadBalancer";

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Address(Ipv4Addr),
    Cloud(Entrance),
    /// The ports on the user's machine.
    Loopback(Vec<u16>),
    /// The platform is about to give it those.
    Unpublished,
    Pending(String),
    /// Whatever balancer it had goes on working, so it keeps that name.
    CloudFailed(String),
}

/// A Service keeps the address that it has. Otherwise the older is served first.
pub fn allocate<'a>(
    services: &'a [Arc<Service>],
    settings: &AddOnSettings,
) -> Vec<(&'a Service, Outcome)> {
    let pool = &settings.virtual_addresses.pool;
    let mut services: Vec<&Service> =
        services.iter().map(Arc::as_ref).filter(|it| is_ours(it)).collect();
    let kept = |service: &Service| {
        address_of(service).filter(|it| {
            pool.contains(it) && requested(service).is_none_or(|asked| asked == it.to_string())
        })
    };
    services.sort_by_key(|service| {
        (kept(service).is_none(), requested(service).is_none(), service.creation_timestamp())
    });
    let mut free: BTreeSet<_> = pool.iter().copied().collect();
    let mut from_pool = |service: &Service| {
        if service
            .spec
            .as_ref()
            .is_some_and(|spec| spec.external_traffic_policy.as_deref() == Some("Local"))
        {
            return Outcome::Pending("externalTrafficPolicy Local is not supported, for one node takes the traffic of the whole pool".into());
        }
        if service
            .spec
            .iter()
            .flat_map(|spec| spec.ports.iter().flatten())
            .any(|port| port.port == i32::from(ports::AGENT))
        {
            return Outcome::Pending(format!(
                "port {} is the one by which the pool is tested",
                ports::AGENT
            ));
        }
        let choice = match requested(service) {
            Some(asked) => asked.parse().ok(),
            None => kept(service).filter(|it| free.contains(it)).or(free.first().copied()),
        };
        match (choice.and_then(|address| free.take(&address)), requested(service)) {
            (Some(address), _) => Outcome::Address(address),
            (None, Some(asked)) => Outcome::Pending(format!(
                "loadBalancerIP {asked} is not a free address of the pool"
            )),
            (None, None) => Outcome::Pending(format!(
                "all {} addresses of loadBalancerPool are taken",
                pool.len()
            )),
        }
    };
    let outcome = |service: &'a Service| {
        match (pool.is_empty(), settings.platform_publishes_services) {
        (false, _) => (service, from_pool(service)),
        (true, true) => (service, on_loopback(service)),
        (true, false) => (service, Outcome::Pending("the cluster has no addresses to give: add loadBalancerPool to the platform in install-config.yaml".into())),
    }
    };
    services.into_iter().map(outcome).collect()
}

fn on_loopback(service: &Service) -> Outcome {
    let mut ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
    if requested(service).is_some()
        || ports.any(|port| port.protocol.as_deref() != Some("TCP") || port.node_port.is_none())
    {
        return Outcome::Pending("a loopback port needs TCP, a node port and no loadBalancerIP: add loadBalancerPool to the platform in install-config.yaml".into());
    }
    let note = service.annotations().get(names::LOOPBACK_PORTS);
    let ports = note.and_then(|json| serde_json::from_str::<BTreeMap<u16, u16>>(json).ok());
    ports.map_or(Outcome::Unpublished, |ports| Outcome::Loopback(ports.into_values().collect()))
}

/// Nothing if the Service says so already.
pub fn status_patch(service: &Service, outcome: &Outcome, now: Timestamp) -> Option<Value> {
    let ingress = match outcome {
        Outcome::Address(address) => json!([{"ip": address, "ipMode": "VIP"}]),
        Outcome::Cloud(Entrance::Name(name)) => json!([{"hostname": name}]),
        Outcome::Cloud(Entrance::Address(address)) => json!([{"ip": address, "ipMode": "Proxy"}]),
        Outcome::CloudFailed(_) => return None,
        Outcome::Loopback(ports) => {
            json!([{"hostname": "localhost", "ports": Vec::from_iter(ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})))}])
        }
        Outcome::Unpublished | Outcome::Pending(_) => json!([]),
    };
    let condition = json!({"type": CONDITION, "status": "True", "reason": "Assigned", "message": "", "lastTransitionTime": format!("{now:.0}")});
    let conditions = (ingress != json!([])).then_some([condition]);
    (json!(ingress_of(service)) != ingress).then(|| {
        json!({"metadata": {"resourceVersion": service.resource_version()},
            "status": {"loadBalancer": {"ingress": ingress}, "conditions": conditions}})
    })
}

pub fn is_ours(service: &Service) -> bool {
    let mut conditions =
        service.status.iter().flat_map(|status| status.conditions.iter().flatten());
    service.spec.as_ref().is_some_and(|spec| spec.load_balancer_class.is_none())
        && (ingress_of(service).is_empty()
            || conditions.any(|condition| condition.type_ == CONDITION))
}

fn ingress_of(service: &Service) -> &[LoadBalancerIngress] {
    service
        .status
        .as_ref()
        .and_then(|status| status.load_balancer.as_ref()?.ingress.as_deref())
        .unwrap_or_default()
}

fn address_of(service: &Service) -> Option<Ipv4Addr> {
    ingress_of(service).first()?.ip.as_ref()?.parse().ok()
}

fn requested(service: &Service) -> Option<&str> {
    service.spec.as_ref()?.load_balancer_ip.as_deref().filter(|address| !address.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn service(name: &str, spec: Value, address: Option<[u8; 4]>) -> Arc<Service> {
        let mut object = json!({"metadata": {"name": name}, "spec": spec});
        if let Some(address) = address {
            object["status"] = status_patch(
                &Service::default(),
                &Outcome::Address(address.into()),
                Timestamp::now(),
            )
            .unwrap()["status"]
                .take();
        }
        Arc::new(serde_json::from_value(object).unwrap())
    }

    #[test]
    fn no_address_is_taken_from_its_service_or_given_twice() {
        let mut settings = AddOnSettings::default();
        settings.virtual_addresses.pool = vec![[192, 0, 2, 1].into(), [192, 0, 2, 2].into()];
        let services = [
            service("new", json!({}), None),
            service("late", json!({}), None),
            service("greedy", json!({"loadBalancerIP": "192.0.2.1"}), None),
            service("served", json!({}), Some([192, 0, 2, 1])),
            service("foreign", json!({"loadBalancerClass": "other"}), None),
        ];
        let outcomes: BTreeMap<_, _> = allocate(&services, &settings)
            .into_iter()
            .map(|(it, outcome)| (it.name_any(), outcome))
            .collect();
        assert_eq!(outcomes["served"], Outcome::Address([192, 0, 2, 1].into()));
        assert_eq!(outcomes["new"], Outcome::Address([192, 0, 2, 2].into()));
        assert!(matches!(
            (&outcomes["greedy"], &outcomes["late"]),
            (Outcome::Pending(_), Outcome::Pending(_))
        ));
        assert_eq!(outcomes.len(), 4);
        assert_eq!(status_patch(&services[3], &outcomes["served"], Timestamp::now()), None);

        let without_pool = allocate(&services[3..4], &AddOnSettings::default());
        assert!(
            matches!(&without_pool[0].1, Outcome::Pending(why) if why.contains("loadBalancerPool"))
        );
    }
}
