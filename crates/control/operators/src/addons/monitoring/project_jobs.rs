//! What Prometheus scrapes for a ServiceMonitor or a PodMonitor: only pods of its own namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodStatus, Service};
use k8s_openapi::api::discovery::v1 as discovery;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use serde_json::{Map, Value, json};

use super::objects::{Endpoint, Monitor, ORIGIN, PROJECT};
use super::rules::check_interval;
use crate::framework::endpoints::Slices;

/// Prometheus shares its host with etcd.
const MOST_SAMPLES: usize = 20_000;
const MOST_SAMPLES_OF_PROJECT: usize = 200_000;
const POD_NAME: &str = "__meta_kubernetes_pod_name";
const NODE_NAME: &str = "__meta_kubernetes_pod_node_name";

type Labels = BTreeMap<String, String>;

/// One for each of the monitor's endpoints. `name` is unique in the cluster.
pub fn jobs(
    name: &str,
    namespace: &str,
    monitor: &Monitor,
    targets: impl Fn(&Selector, &Endpoint) -> Vec<Value>,
) -> Result<Vec<Value>> {
    let others = &monitor.namespace_selector;
    ensure!(
        !others.any && others.match_names.iter().all(|it| it == namespace),
        "namespaceSelector: a monitor sees only its own namespace"
    );
    let selector = Selector::try_from(monitor.selector.clone())?;
    let forced = [("namespace", namespace), (ORIGIN, PROJECT)]
        .map(|(label, value)| json!({"target_label": label, "replacement": value}));
    let relabel = |own: &[Map<String, Value>]| {
        Vec::from_iter(own.iter().map(relabeling).chain(forced.clone()))
    };
    let job = |(index, endpoint): (usize, &Endpoint)| {
        check_interval(endpoint.interval.as_deref())?;
        endpoint.relabelings.iter().try_for_each(check_sources)?;
        let mut job = json!({
            "job_name": format!("{name}/{index}"),
            "scrape_interval": endpoint.interval.as_deref().unwrap_or("30s"),
            "metrics_path": endpoint.path.as_deref().unwrap_or("/metrics"),
            "scheme": endpoint.scheme.as_deref().unwrap_or("http").to_lowercase(),
            "params": endpoint.params,
            "tls_config": endpoint.tls_config,
            "honor_labels": endpoint.honor_labels,
            "follow_redirects": false,
            "body_size_limit": "20MB",
            "relabel_configs": relabel(&endpoint.relabelings),
            "metric_relabel_configs": relabel(&endpoint.metric_relabelings),
            "static_configs": targets(&selector, endpoint),
        });
        if let Some(timeout) = &endpoint.scrape_timeout {
            job["scrape_timeout"] = json!(timeout);
        }
        Ok(job)
    };
    monitor.endpoints.iter().enumerate().map(job).collect()
}

/// Shares one project's budget of samples among the targets of all its jobs.
pub fn limit_samples(jobs: Vec<&mut Value>) {
    let targets: usize =
        jobs.iter().filter_map(|job| job["static_configs"].as_array()).map(Vec::len).sum();
    // To Prometheus, 0 is no limit.
    let limit = (MOST_SAMPLES_OF_PROJECT / targets.max(1)).clamp(1, MOST_SAMPLES);
    for job in jobs {
        job["sample_limit"] = limit.into();
    }
}

/// Prometheus would take a label that no target has as empty, and so keep or drop them all.
fn check_sources(relabeling: &Map<String, Value>) -> Result<()> {
    let sources = relabeling.get("sourceLabels").and_then(Value::as_array).into_iter().flatten();
    for label in sources.filter_map(Value::as_str) {
        ensure!(
            !label.starts_with("__meta_") || [POD_NAME, NODE_NAME].contains(&label),
            "relabelings: there is no label {label}, only {POD_NAME} and {NODE_NAME}"
        );
    }
    Ok(())
}

fn relabeling(fields: &Map<String, Value>) -> Value {
    fields.iter().map(|(key, value)| (key.replace("Label", "_label"), value.clone())).collect()
}

pub fn service_targets(
    monitor: &Monitor,
    selector: &Selector,
    endpoint: &Endpoint,
    services: &[Arc<Service>],
    slices: &Slices,
) -> Vec<Value> {
    let mut targets = Vec::new();
    for service in services.iter().filter(|service| selector.matches(service.labels())) {
        for slice in slices.of(&service.namespace().unwrap_or_default(), &service.name_any()) {
            let ports =
                slice.ports.iter().flatten().filter(|port| is_wanted(endpoint, service, port));
            for port in ports {
                targets.extend(
                    slice
                        .endpoints
                        .iter()
                        .filter_map(|pod| service_target(monitor, service, port, pod)),
                );
            }
        }
    }
    targets
}

fn is_wanted(endpoint: &Endpoint, service: &Service, port: &discovery::EndpointPort) -> bool {
    let name = port.name.as_deref().unwrap_or_default();
    let mut own_ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
    let own = own_ports.find(|own| own.name.as_deref().unwrap_or_default() == name);
    wants(endpoint, name, &[json!(port.port), json!(own.map(|own| &own.target_port))])
}

fn service_target(
    monitor: &Monitor,
    service: &Service,
    port: &discovery::EndpointPort,
    pod: &discovery::Endpoint,
) -> Option<Value> {
    let name = service.name_any();
    let pod_name = pod.target_ref.as_ref().and_then(|it| it.name.as_deref()).unwrap_or_default();
    let port_name = port.name.as_deref().unwrap_or_default();
    let mut labels =
        labels(monitor, service.labels(), &name, pod_name, pod.node_name.as_deref(), port_name);
    labels.insert("service".into(), name);
    Some(
        json!({"targets": [format!("{}:{}", pod.addresses.first()?, port.port?)], "labels": labels}),
    )
}

pub fn pod_targets(
    monitor: &Monitor,
    selector: &Selector,
    endpoint: &Endpoint,
    pods: &[Arc<Pod>],
    job: &str,
) -> Vec<Value> {
    let mut targets = Vec::new();
    for pod in pods.iter().filter(|pod| selector.matches(pod.labels())) {
        let (Some(spec), Some(address)) =
            (&pod.spec, pod.status.as_ref().and_then(|it| it.pod_ip.as_ref()))
        else {
            continue;
        };
        for container in &spec.containers {
            for port in container.ports.iter().flatten() {
                let port_name = port.name.clone().unwrap_or_default();
                if wants(endpoint, &port_name, &[json!(port.container_port), json!(port.name)]) {
                    let mut labels = labels(
                        monitor,
                        pod.labels(),
                        job,
                        &pod.name_any(),
                        spec.node_name.as_deref(),
                        &port_name,
                    );
                    labels.insert("container".into(), container.name.clone());
                    targets.push(json!({"targets": [format!("{address}:{}", port.container_port)], "labels": labels}));
                }
            }
        }
    }
    targets
}

fn wants(endpoint: &Endpoint, port_name: &str, target_port: &[Value]) -> bool {
    match &endpoint.port {
        Some(name) => name == port_name,
        None => endpoint.target_port.is_null() || target_port.contains(&endpoint.target_port),
    }
}

/// `own` are those of the Service or pod that the monitor selected.
fn labels(
    monitor: &Monitor,
    own: &Labels,
    job: &str,
    pod: &str,
    node: Option<&str>,
    port: &str,
) -> Labels {
    // A Kubernetes label starts with a letter or a digit, so none becomes one of Prometheus's own, such as `__address__`.
    let as_name = |key: &str| {
        let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
    };
    let mut labels: Labels = monitor
        .target_labels
        .iter()
        .filter_map(|key| Some((as_name(key), own.get(key)?.clone())))
        .collect();
    let job = own.get(&monitor.job_label).map_or(job, String::as_str);
    let standard = [
        ("job", job),
        ("pod", pod),
        ("endpoint", port),
        (POD_NAME, pod),
        (NODE_NAME, node.unwrap_or_default()),
    ];
    labels.extend(standard.map(|(name, value)| (name.into(), value.into())));
    labels
}

/// Keeps what a PodMonitor reads. A pod that has ended keeps no address, for another may have it by now.
pub fn trim_pod(pod: &mut Pod) {
    let (spec, status) =
        (pod.spec.take().unwrap_or_default(), pod.status.take().unwrap_or_default());
    let containers = spec.containers.into_iter().map(|it| Container {
        name: it.name,
        ports: it.ports,
        ..Container::default()
    });
    pod.spec = Some(PodSpec {
        containers: containers.collect(),
        node_name: spec.node_name,
        ..PodSpec::default()
    });
    let pod_ip = status.pod_ip.filter(|_| status.phase.as_deref() == Some("Running"));
    pod.status = Some(PodStatus { pod_ip, ..PodStatus::default() });
    (pod.metadata.annotations, pod.metadata.owner_references) = (None, None);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_targets_share_one_budget_of_samples() {
        let limit_with = |targets: usize| {
            let mut jobs = [1, targets - 1].map(|n| json!({"static_configs": vec![0; n]}));
            limit_samples(jobs.iter_mut().collect());
            assert_eq!(jobs[0]["sample_limit"], jobs[1]["sample_limit"]);
            jobs[0]["sample_limit"].clone()
        };
        assert_eq!([2, 100, 300_000].map(limit_with), [20_000, 2_000, 1]);
    }

    #[test]
    fn a_relabeling_by_a_label_that_no_target_has_is_refused() {
        let check = |label| check_sources(json!({"sourceLabels": [label]}).as_object().unwrap());
        assert!(check("job").is_ok() && check(POD_NAME).is_ok());
        assert!(check("__meta_kubernetes_pod_label_app").is_err());
    }
}
