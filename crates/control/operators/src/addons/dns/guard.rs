//! Keeps from CoreDNS 1.8.4 the valid objects that it cannot survive.
//!
//! It crashes on an EndpointSlice's port that has no number. And it follows aliases within the
//! cluster's domain eight deep, down every branch, so a few that each stand for several names
//! keep it busy for good. Admission policies label such objects as they are written, and the
//! Corefile leaves out what has the label.

use anyhow::{Result, anyhow};
use garboard_cluster::describe;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

use crate::framework::policies::{self, Mutation};

const LABEL: &str = "garboard.io/hidden-from-dns";

struct Hazard {
    group: &'static str,
    resource: &'static str,
    /// In CEL.
    condition: &'static str,
    warning: &'static str,
}

const HAZARDS: [Hazard; 2] = [
    Hazard {
        group: "discovery.k8s.io",
        resource: "endpointslices",
        condition: "has(object.ports) && object.ports != null && object.ports.exists(p, !has(p.port)) \
            || object.addressType == 'FQDN' && has(object.endpoints) && object.endpoints != null \
            && object.endpoints.exists(e, e.addresses.exists(a, a.matches('cluster[.]local[.]?$')))",
        warning: "cluster DNS will leave out this EndpointSlice: give each port a number, \
            and use no name under cluster.local as an address",
    },
    Hazard {
        group: "",
        resource: "services",
        // To CoreDNS, `any` is a wildcard.
        condition: "has(object.spec.externalName) \
            && object.spec.externalName.matches('(^|[.])any[.]([^.]+[.])?svc[.]cluster[.]local[.]?$')",
        warning: "cluster DNS will leave out this Service: it takes `any` in the externalName for a wildcard",
    },
];

/// Puts the policies in place, and passes through them whatever was written without them.
pub async fn enforce(client: &Client, may_rewrite: bool) -> Result<()> {
    for hazard in &HAZARDS {
        hazard.guard(client, may_rewrite).await?;
    }
    let slices = Api::<EndpointSlice>::all(client.clone());
    let unlabelled = ListParams::default().labels(&format!("!{LABEL}"));
    for slice in slices.list(&unlabelled).await? {
        let lacks_number = slice.ports.iter().flatten().any(|port| port.port.is_none());
        if lacks_number || slice.address_type == "FQDN" {
            readmit(client, &slice).await?;
        }
    }
    let services = Api::<Service>::all(client.clone());
    for service in services.list(&unlabelled.fields("spec.type=ExternalName")).await? {
        let target = service.spec.as_ref().and_then(|spec| spec.external_name.as_ref());
        if target.is_some_and(|target| target.contains(".cluster.local")) {
            readmit(client, &service).await?;
        }
    }
    Ok(())
}

impl Hazard {
    /// One policy keeps the label true, and another tells the object's author. Each has a binding.
    async fn guard(&self, client: &Client, may_rewrite: bool) -> Result<()> {
        let Self { group, resource, condition, warning } = self;
        let name = format!("hide-{resource}-from-dns.garboard.io");
        let constraints = policies::constraints(group, resource, &["CREATE", "UPDATE"]);
        let has_labels = "has(object.metadata.labels)";
        let is_labelled = format!("{has_labels} && '{LABEL}' in object.metadata.labels");
        let path = format!("/metadata/labels/{}", LABEL.replace('/', "~1"));
        let patch = format!(
            "!({condition}) ? [JSONPatch{{op: 'remove', path: '{path}'}}] \
             : {has_labels} ? [JSONPatch{{op: 'add', path: '{path}', value: 'true'}}] \
             : [JSONPatch{{op: 'add', path: '/metadata/labels', value: {{'{LABEL}': 'true'}}}}]"
        );
        let telling = json!({
            "matchConstraints": constraints,
            "validations": [{"expression": format!("!({is_labelled})"), "message": warning}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Warn"]});
        let condition = format!("({condition}) != ({is_labelled})");
        Mutation { name: name.clone(), constraints, condition, patch }
            .apply(client, may_rewrite)
            .await?;
        policies::write(client, "v1", "ValidatingAdmissionPolicy", &name, telling, may_rewrite)
            .await?;
        policies::write(
            client,
            "v1",
            "ValidatingAdmissionPolicyBinding",
            &name,
            binding,
            may_rewrite,
        )
        .await
    }
}

/// An empty patch changes nothing but what admission does, so the policies alone judge.
async fn readmit<K: Resource<DynamicType = ()>>(client: &Client, object: &K) -> Result<()> {
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    let resource = ApiResource::erase::<K>(&());
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), &namespace, &resource);
    match api.patch(&name, &PatchParams::default(), &Patch::Merge(json!({}))).await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        Err(error) => {
            Err(anyhow!("cannot label {} {namespace}/{name}: {}", resource.kind, describe(&error)))
        }
    }
}
