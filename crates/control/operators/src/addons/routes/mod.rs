//! `routes`: gives each Route a host, and sends a request through one. The `ingress` add-on has the router serve them.

mod patches;
pub mod route;

use anyhow::Result;
use garboard_api::{Fact, ports};
use garboard_cluster::{Watch, names};
use garboard_config::Capability;
use garboard_sys::net::RequestErrorKind;
use serde_json::json;

use crate::addons::ingress::canary;
use crate::framework::policies::{Keeper, Mutation, constraints};
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Workload, manifest,
    running_address,
};

pub const ADD_ON: AddOn = AddOn {
    account: Account("routes"),
    presence: Presence::Optional(Capability::Routes),
    manifests: &[manifest!("0000_50_routes.yaml")],
    values: |_| Vec::new(),
    start: |starter| {
        let routers = starter.context.workload(names::INGRESS_NAMESPACE, "router-default");
        starter.start(Routes { routers, default_host: Keeper::default() });
    },
    serve: |server, mounts| {
        mounts.public(patches::routes(server.clone()));
        Ok(())
    },
};

struct Routes {
    routers: Workload,
    default_host: Keeper,
}

impl Operator for Routes {
    fn name(&self) -> &'static str {
        "routes"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        [self.routers.watches(), context.network_check.watches()].concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let domain = context.cluster().apps_domain();
        self.default_host
            .keep(context, &context.accounts.client(ADD_ON.account), default_host(&domain))
            .await?;
        let name = format!("route-canary.{domain}");
        let routers: Vec<_> =
            self.routers.pods().iter().filter_map(|pod| running_address(pod)).collect();
        if routers.is_empty() {
            return Ok(Problem::new("NoRouter", "The canary Route", "waits for a router").into());
        }
        let mut problems = Vec::new();
        for router in &routers {
            let Err(error) = canary(context, &name, (*router, ports::HTTPS).into()).await else {
                continue;
            };
            let object = format!("The router at {router}");
            let problem = Problem::new(
                "CanaryFailed",
                object,
                format!("does not serve the canary Route yet: {error}"),
            );
            let ingress_name = context.cluster().canary_name();
            let serves_ingress = canary(context, &ingress_name, (*router, ports::HTTPS).into());
            let lacks_routes = error.kind == RequestErrorKind::Answered { status: 404 }
                && serves_ingress.await.is_ok();
            problems.push(if lacks_routes {
                problem.with(Fact::RouterLacksRoutes { address: router.to_string() })
            } else {
                problem
            });
        }
        let working = (problems.len() < routers.len())
            .then(|| format!("https://{name} answered through the router"));
        Ok(Observation { working, problems })
    }
}

/// Scripts read `spec.host` as soon as they have made a Route.
fn default_host(apps_domain: &str) -> Mutation {
    let host = format!(
        "object.metadata.name.replace('.', '-') + '-' + request.namespace + {}",
        json!(format!(".{apps_domain}"))
    );
    Mutation {
        name: "route-hosts.garboard.io".into(),
        constraints: constraints("route.openshift.io", "routes", &["CREATE", "UPDATE"]),
        condition: "has(object.metadata.name) && has(object.spec) && object.spec.?host.orValue('') == '' && object.spec.?subdomain.orValue('') == ''".into(),
        patch: format!("[JSONPatch{{op: 'add', path: '/spec/host', value: {host}}}]"),
    }
}
