//! `add-on-server`: each control-plane host's server answers, and the Service leads to those that do.

mod probation;

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use garboard_api::agent::{Component, Health};
use garboard_api::{Fact, Member, ports};
use garboard_cluster::{Cache, Watch, apply, names};
use k8s_openapi::api::core::v1::Endpoints;
use kube::Api;
use serde_json::json;
use tokio::time::Instant;

use self::probation::Probation;
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, manifest,
};
use crate::serving::{HEALTH_PATH, http};

const TIMEOUT: Duration = Duration::from_secs(6);

pub const ADD_ON: AddOn = AddOn {
    account: Account::ADD_ON_SERVER,
    presence: Presence::WithAddOnServer,
    manifests: &[manifest!("0000_90_add-on-server.yaml")],
    values: |_| Vec::new(),
    start: |starter| starter.start(AddOnServer::new(starter.context)),
    serve: |_, _| Ok(()),
};

/// Before 1.34, API servers read Endpoints and not EndpointSlices. Kubernetes makes the latter from the former.
struct AddOnServer {
    api: Api<Endpoints>,
    endpoints: Cache<Endpoints>,
    probation: Probation,
}

impl AddOnServer {
    fn new(context: &Context) -> Self {
        let api = Api::namespaced(context.accounts.client(ADD_ON.account), names::ADD_ON_NAMESPACE);
        Self { endpoints: Cache::all(api.clone()), api, probation: Probation::default() }
    }

    async fn lead_to(&mut self, hosts: &[Member]) -> Result<()> {
        let mut answering: Vec<_> = hosts.iter().map(|host| host.address).collect();
        answering.sort();
        let subsets = self.endpoints.get(names::ADD_ON_SERVICE).and_then(|it| it.subsets.clone());
        let present = subsets.into_iter().flatten().flat_map(|it| it.addresses).flatten();
        let mut present: Vec<Ipv4Addr> = present.filter_map(|it| it.ip.parse().ok()).collect();
        present.sort();
        let addresses = self.probation.admit(&answering, &present, Instant::now());
        // When none answers, they are more likely slow than gone.
        if !addresses.is_empty() && present != addresses {
            let ports = [("private", ports::ADD_ONS), ("public", ports::LOGIN)]
                .map(|(name, port)| json!({"name": name, "port": port}));
            let addresses = Vec::from_iter(addresses.iter().map(|ip| json!({"ip": ip})));
            apply(
                &self.api,
                names::ADD_ON_SERVICE,
                json!({"subsets": [{"addresses": addresses, "ports": ports}]}),
            )
            .await?;
        }
        Ok(())
    }
}

impl Operator for AddOnServer {
    fn name(&self) -> &'static str {
        "add-on-server"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![self.endpoints.watch(), context.fleet.watch_masters()]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        self.endpoints.filled().await;
        let (masters, client) = (context.masters(), context.http()?);
        let outcomes =
            futures::future::join_all(masters.iter().map(|host| check(context, &client, host)))
                .await;
        let (mut serving, mut problems) = (Vec::new(), Vec::new());
        for (host, outcome) in masters.iter().zip(outcomes) {
            match outcome {
                Ok(()) => serving.push(host.clone()),
                Err(problem) => problems.push(problem),
            }
        }
        self.lead_to(&serving).await?;
        let working = (!serving.is_empty())
            .then(|| format!("It answers on {} of {} hosts", serving.len(), masters.len()));
        context.add_on_servers.set(serving);
        Ok(Observation { working, problems })
    }
}

async fn check(context: &Context, client: &reqwest::Client, host: &Member) -> Result<(), Problem> {
    let object = format!("The add-on server on {}", host.name);
    if !has_api(context, host) {
        return Err(Problem::new("NoAPIServer", object, "waits for that host's API server"));
    }
    let request = client.get(http::url(host.address, ports::ADD_ONS, HEALTH_PATH)).timeout(TIMEOUT);
    http::send(request).await.map(drop).map_err(|error| {
        Problem::new("NotAnswering", object, format!("does not answer yet: {}", error.root_cause()))
            .with(Fact::AddOnServerUnreachable { host: host.name.clone() })
    })
}

fn has_api(context: &Context, host: &Member) -> bool {
    context.fleet.status(host).is_ok_and(|status| {
        status.components.get(&Component::KubeApiserver) == Some(&Health::Healthy)
    })
}
