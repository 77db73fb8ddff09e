//! Admission policies that change objects as they are written.
//!
//! They are not among the manifests, since their API version is that of whichever server runs at the time.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use garboard_cluster::describe;
use garboard_config::KubernetesVersion;
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::core::GroupVersionKind;
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Context;

const RENEWAL: Duration = Duration::from_secs(600);

/// A JSON patch, in CEL, for the objects that meet a condition.
pub struct Mutation {
    pub name: String,
    pub constraints: Value,
    pub condition: String,
    pub patch: String,
}

impl Mutation {
    /// Unless `may_rewrite`, a policy that exists stays as it is. An API server stores it in its own version, which an
    /// older one beside it, or the same one after a rollback, could not read.
    pub async fn apply(&self, client: &Client, may_rewrite: bool) -> Result<()> {
        let server = client.apiserver_version().await?;
        let minor = server.minor.trim_end_matches('+').parse().context("the API has no version")?;
        let version = KubernetesVersion { minor, patch: 0 }.mutating_policy_api();
        let spec = json!({
            "matchConstraints": self.constraints,
            "matchConditions": [{"name": "applies", "expression": self.condition}],
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": self.patch}}],
            "failurePolicy": "Fail",
            "reinvocationPolicy": "IfNeeded",
        });
        let binding = json!({"policyName": self.name});
        write(client, version, "MutatingAdmissionPolicy", &self.name, spec, may_rewrite).await?;
        write(client, version, "MutatingAdmissionPolicyBinding", &self.name, binding, may_rewrite)
            .await
    }
}

/// Puts a mutation back now and then.
#[derive(Default)]
pub struct Keeper(Option<Instant>);

impl Keeper {
    pub async fn keep(
        &mut self,
        context: &Context,
        client: &Client,
        mutation: Mutation,
    ) -> Result<()> {
        if self.0.is_none_or(|last| last.elapsed() > RENEWAL) {
            mutation.apply(client, context.control_plane_is_up_to_date()).await?;
            self.0 = Some(Instant::now());
        }
        Ok(())
    }
}

pub fn constraints(group: &str, resource: &str, operations: &[&str]) -> Value {
    json!({"resourceRules": [{"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations}]})
}

pub async fn write(
    client: &Client,
    version: &str,
    kind: &str,
    name: &str,
    spec: Value,
    may_rewrite: bool,
) -> Result<()> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(
        "admissionregistration.k8s.io",
        version,
        kind,
    ));
    let api = Api::<DynamicObject>::all_with(client.clone(), &resource);
    let object = DynamicObject::new(name, &resource).data(json!({"spec": spec}));
    if !may_rewrite && api.get_opt(name).await?.is_some() {
        return Ok(());
    }
    api.patch(name, &PatchParams::apply("garboard").force(), &Patch::Apply(&object))
        .await
        .map_err(|error| anyhow!("cannot write {kind} {name}: {}", describe(&error)))?;
    Ok(())
}
