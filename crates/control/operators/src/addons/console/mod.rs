//! `console`: the web console, from every control-plane host. Its pages call the API with their user's own token.

mod diagnosis;
mod server;

use std::time::Duration;

use anyhow::Result;
use garboard_api::{Fact, Member, ports};
use garboard_cluster::{Cache, Watch, apply, console, names};
use garboard_config::Capability;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde_json::json;

use crate::addons::routes::route::Route;
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Recheck, manifest,
    problems_of,
};
use crate::serving::http;

const ROUTE: &str = "console";
const TIMEOUT: Duration = Duration::from_secs(6);
const PROBE_INTERVAL: Duration = Duration::from_secs(60);

pub const ADD_ON: AddOn = AddOn {
    account: Account("console"),
    presence: Presence::Optional(Capability::Console),
    manifests: &[manifest!("0000_50_console.yaml")],
    values: |_| Vec::new(),
    start: |starter| starter.start(Console::new(starter.context)),
    serve: |server, mounts| {
        mounts.public(server::routes(server.clone(), server.accounts.client(ADD_ON.account))?);
        Ok(())
    },
};

struct Console {
    client: Client,
    address: Cache<ConfigMap>,
    /// Nothing where the cluster has no Routes.
    route: Option<Cache<Route>>,
    probe: Recheck<Vec<Member>>,
}

impl Console {
    fn new(context: &Context) -> Self {
        let client = context.accounts.client(ADD_ON.account);
        let named = |name: &str| format!("metadata.name={name}");
        let has_routes = context.cluster().has(Capability::Routes);
        Self {
            address: Cache::selecting(console::config_maps(&client), &named(console::CONFIG_MAP)),
            route: has_routes.then(|| Cache::selecting(routes(&client), &named(ROUTE))),
            probe: Recheck::every(PROBE_INTERVAL),
            client,
        }
    }

    /// The installer may know a better one, so one that is there stays.
    async fn publish_address(&self, context: &Context) -> Result<()> {
        self.address.filled().await;
        if self.address.get(console::CONFIG_MAP).is_none() {
            let login = format!("{}:{}", context.cluster().api_name(), ports::LOGIN);
            console::publish(&self.client, &console::url(&login)).await?;
        }
        Ok(())
    }

    /// Whether a router runs is the `ingress` operator's business, since the console needs none.
    async fn keep_route(&self, context: &Context) -> Result<Option<Problem>> {
        let Some(cache) = &self.route else { return Ok(None) };
        cache.filled().await;
        let host = format!("console-openshift-console.{}", context.cluster().apps_domain());
        let spec = json!({"host": host, "to": {"name": names::ADD_ON_SERVICE}, "port": {"targetPort": "public"}, "tls": {
            "termination": "reencrypt",
            "insecureEdgeTerminationPolicy": "Redirect",
            "destinationCACertificate": context.config.cluster_ca.certificate,
        }});
        let present = json!(cache.get(ROUTE).as_deref());
        let fields =
            ["/host", "/to/name", "/port", "/tls/termination", "/tls/destinationCACertificate"];
        if fields.iter().any(|field| present["spec"].pointer(field) != spec.pointer(field)) {
            apply(&routes(&self.client), ROUTE, json!({"spec": spec})).await?;
            return Ok(None);
        }
        let admitted = &present["status"]["ingress"][0]["conditions"][0];
        Ok((admitted["status"] == "False").then(|| {
            let why = admitted["message"].as_str().unwrap_or_default();
            Problem::new("RouteRefused", "The console's Route", format!("is refused: {why}"))
                .with(Fact::ConsoleRouteRefused { host })
        }))
    }
}

fn routes(client: &Client) -> Api<Route> {
    Api::namespaced(client.clone(), names::ADD_ON_NAMESPACE)
}

impl Operator for Console {
    const RESTS: bool = true;

    fn name(&self) -> &'static str {
        "console"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let always = [self.address.watch(), context.add_on_servers.watch()];
        always.into_iter().chain(self.route.iter().map(Cache::watch)).collect()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        self.publish_address(context).await?;
        let refusal = self.keep_route(context).await?;
        let hosts = match context.add_on_servers.serving() {
            Ok(hosts) => hosts,
            Err(problem) => return Ok(problem.into()),
        };
        let mut problems = Vec::new();
        if self.probe.is_due(&hosts) {
            let client = context.http()?;
            problems = problems_of(hosts.iter().map(|host| open(&client, host)).collect()).await;
            self.probe.record(hosts.clone(), problems.is_empty());
        }
        let passed = hosts.len() - problems.len();
        let working = (passed > 0).then(|| {
            format!("Its page and its sign-in form opened on {passed} of {} hosts", hosts.len())
        });
        problems.extend(refusal);
        Ok(Observation { working, problems })
    }
}

/// What a browser loads before anybody has typed a password.
async fn open(client: &reqwest::Client, host: &Member) -> Result<(), Problem> {
    let form = "oauth/authorize?client_id=console&response_type=code&code_challenge=none&code_challenge_method=S256";
    for path in ["console/", "console/assets/main.js", form] {
        let request = client.get(http::url(host.address, ports::LOGIN, path)).timeout(TIMEOUT);
        http::send(request).await.map_err(|error| {
            let object = format!("The console on {}", host.name);
            Problem::new("NotServed", object, format!("does not open yet: {}", error.root_cause()))
        })?;
    }
    Ok(())
}
