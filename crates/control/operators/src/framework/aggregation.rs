//! Has the API servers pass an API group on to the add-on servers.

use std::time::Duration;

use anyhow::{Result, anyhow};
use garboard_api::{Fact, ports};
use garboard_cluster::{Cache, Watch, apply, names, within};
use k8s_openapi::ByteString;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::{Api, Client};
use serde_json::{Value, json};

use super::{Context, Problem};

const TIMEOUT: Duration = Duration::from_secs(10);

/// It is not among the manifests: until a server answers for it, every client's discovery would fail.
pub struct AggregatedApi {
    client: Client,
    group: &'static str,
    version: &'static str,
    services: Cache<APIService>,
}

impl AggregatedApi {
    pub fn new(client: Client, group: &'static str, version: &'static str) -> Self {
        let services =
            Cache::selecting(Api::all(client.clone()), &format!("metadata.name={version}.{group}"));
        Self { client, group, version, services }
    }

    pub fn watch(&self) -> Watch {
        self.services.watch()
    }

    /// Registers the group unless another server has it, and gets `resource` as a user would.
    pub async fn get(&self, context: &Context, resource: &str) -> Result<Value, Problem> {
        let Self { group, version, .. } = self;
        let name = format!("{version}.{group}");
        let attempt = async {
            self.register(context, &name).await?;
            let request = http::Request::get(
                format!("/apis/{group}/{version}/{resource}").trim_end_matches('/'),
            )
            .body(Vec::new())?;
            within(TIMEOUT, self.client.request(request))
                .await
                .map_err(|error| self.explain(&name).unwrap_or(error))
        };
        attempt.await.map_err(|error| {
            let detail = format!("is not served yet: {error:#}");
            Problem::new("APINotServed", format!("The API {name}"), detail)
                .with(Fact::AggregatedApiUnavailable { name: name.clone() })
        })
    }

    async fn register(&self, context: &Context, name: &str) -> Result<()> {
        self.services.filled().await;
        let present = self.services.get(name).and_then(|it| it.spec.clone());
        let is_anothers = present
            .iter()
            .flat_map(|spec| &spec.service)
            .any(|it| it.namespace.as_deref() != Some(names::ADD_ON_NAMESPACE));
        let wanted = json!({
            "group": self.group,
            "version": self.version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "caBundle": ByteString(context.config.cluster_ca.certificate.clone().into()),
            "service": {"namespace": names::ADD_ON_NAMESPACE, "name": names::ADD_ON_SERVICE, "port": ports::ADD_ONS},
        });
        if !is_anothers && json!(present) != wanted {
            apply(&Api::<APIService>::all(self.client.clone()), name, json!({"spec": wanted}))
                .await?;
        }
        Ok(())
    }

    fn explain(&self, name: &str) -> Option<anyhow::Error> {
        let conditions = self.services.get(name)?.status.clone()?.conditions?;
        Some(anyhow!(conditions.into_iter().find(|it| it.status == "False")?.message?))
    }
}
