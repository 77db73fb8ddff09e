//! `authentication`: an OAuth server as `oc` knows it from OpenShift, and the API server's check of its tokens.

mod browser;
mod endpoints;
mod grants;
mod kubeadmin;
mod objects;
mod pages;
mod probe;
mod providers;
mod request;
mod sign_in;
mod throttle;
mod token_api;
mod users;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use garboard_api::{Fact, Member};
use garboard_cluster::{Cache, Watch};
use garboard_config::Capability;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client, ResourceExt};
use tokio::time::Instant;

use self::grants::{GrantKind, Grants};
use self::objects::{CONFIG_NAMESPACE, OAUTH, OAuth, Provider};
use self::sign_in::SignIn;
use crate::framework::{
    Account, AddOn, AggregatedApi, Context, Observation, Operator, Presence, Problem, manifest,
    problems_of,
};

/// A sign-in is four writes to etcd.
const PROBE_INTERVAL: Duration = Duration::from_secs(300);
/// A directory locks an account that is tried too often with a wrong password.
const PROVIDER_INTERVAL: Duration = Duration::from_secs(60);

pub const ADD_ON: AddOn = AddOn {
    account: Account("authentication"),
    presence: Presence::Optional(Capability::Authentication),
    manifests: &[manifest!("0000_50_authentication.yaml")],
    values: |_| Vec::new(),
    start: |starter| {
        starter.start(Authentication::new(starter.context.accounts.client(ADD_ON.account)))
    },
    serve: |server, mounts| {
        let sign_in = Arc::new(SignIn::new(server.accounts.client(ADD_ON.account)));
        mounts.public(endpoints::routes(sign_in.clone()));
        mounts.for_api_server(token_api::routes(sign_in));
        Ok(())
    },
};

struct Authentication {
    client: Client,
    settings: Cache<OAuth>,
    secrets: Cache<Secret>,
    config_maps: Cache<ConfigMap>,
    token_api: AggregatedApi,
    signed_in: BTreeMap<Member, Instant>,
    providers: Option<ProviderCheck>,
}

struct ProviderCheck {
    at: Instant,
    /// Of all the objects that it could have read.
    versions: Vec<Option<String>>,
    problems: Vec<Problem>,
}

impl Authentication {
    fn new(client: Client) -> Self {
        Self {
            settings: Cache::all(Api::all(client.clone())),
            secrets: Cache::all(Api::namespaced(client.clone(), CONFIG_NAMESPACE)),
            config_maps: Cache::all(Api::namespaced(client.clone(), CONFIG_NAMESPACE)),
            token_api: AggregatedApi::new(client.clone(), "oauth.openshift.io", "v1"),
            signed_in: BTreeMap::new(),
            providers: None,
            client,
        }
    }

    async fn provider_problems(&mut self) -> Vec<Problem> {
        let settings = self.settings.get(OAUTH);
        let mut versions = Vec::from_iter(settings.iter().map(|it| it.resource_version()));
        versions.extend(self.secrets.list().iter().map(|it| it.resource_version()));
        versions.extend(self.config_maps.list().iter().map(|it| it.resource_version()));
        if let Some(last) = self
            .providers
            .as_ref()
            .filter(|it| it.versions == versions && it.at.elapsed() < PROVIDER_INTERVAL)
        {
            return last.problems.clone();
        }
        let providers = settings.iter().flat_map(|it| &it.spec.settings.identity_providers);
        let checks = providers.map(|provider| check_provider(&self.client, provider)).collect();
        let problems = problems_of(checks).await;
        self.providers =
            Some(ProviderCheck { at: Instant::now(), versions, problems: problems.clone() });
        problems
    }

    async fn sign_in_on(&mut self, context: &Context, host: &Member) -> Result<()> {
        if self.signed_in.get(host).is_some_and(|last| last.elapsed() < PROBE_INTERVAL) {
            return Ok(());
        }
        if let Some(hash) =
            context.cluster().add_ons.as_ref().and_then(|it| it.kubeadmin_hash.as_ref())
        {
            kubeadmin::issue(&self.client, hash).await?;
        }
        probe::sign_in(&self.client, &context.http()?, host).await?;
        for kind in [GrantKind::Code, GrantKind::Token] {
            Grants::new(&self.client, kind).delete_expired().await?;
        }
        self.signed_in.insert(host.clone(), Instant::now());
        Ok(())
    }
}

impl Operator for Authentication {
    const RESTS: bool = true;

    fn name(&self) -> &'static str {
        "authentication"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![
            self.settings.watch(),
            self.secrets.watch(),
            self.config_maps.watch(),
            self.token_api.watch(),
            context.add_on_servers.watch(),
        ]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        tokio::join!(self.settings.filled(), self.secrets.filled(), self.config_maps.filled());
        let hosts = match context.add_on_servers.serving() {
            Ok(hosts) => hosts,
            Err(problem) => return Ok(problem.into()),
        };
        self.signed_in.retain(|host, _| hosts.contains(host));
        let mut problems = Vec::new();
        for host in &hosts {
            if let Err(error) = self.sign_in_on(context, host).await {
                problems.push(Problem::new(
                    "SignInFailed",
                    format!("Sign-in on {}", host.name),
                    format!("does not work yet: {error:#}"),
                ));
            }
        }
        let passed = hosts.len() - problems.len();
        problems.extend(self.token_api.get(context, "").await.err());
        problems.extend(self.provider_problems().await);
        let working = (passed > 0).then(|| {
            format!("A token was issued and accepted on {passed} of {} hosts", hosts.len())
        });
        Ok(Observation { working, problems })
    }
}

async fn check_provider(client: &Client, provider: &Provider) -> Result<(), Problem> {
    providers::check(client, provider).await.map_err(|error| {
        let name = provider.name.clone();
        Problem::new(
            "IdentityProviderUnusable",
            format!("The identity provider {name}"),
            format!("cannot be used: {error:#}"),
        )
        .with(Fact::IdentityProviderUnusable { name })
    })
}
