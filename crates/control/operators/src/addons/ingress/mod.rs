//! `ingress`: decides what the router serves, keeps its default certificate fresh, and sends a request the way that a
//! user's would go: DNS, load balancer, router, Service, pod.

mod admission;
pub mod exposure;
mod objects;
mod route_source;
mod server;
mod sources;
mod status;
mod traefik;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use crate::framework::secrets::text_of;
use anyhow::Result;
use garboard_api::{Fact, Identity, Routing, ports};
use garboard_cluster::{Cache, Watch, apply, names};
use garboard_config::Capability;
use garboard_pki::{Validity, tls};
use garboard_release::TRAEFIK_IMAGE;
use garboard_sys::net::{Endpoint, RequestError, RequestErrorKind};
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::json;

use self::status::Statuses;
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Workload, manifest,
    running_address,
};

const SECRET: &str = "router-certs-default";
const CANARY: &str = "Ingress openshift-network-diagnostics/canary";
const TIMEOUT: Duration = Duration::from_secs(10);

pub const ADD_ON: AddOn = AddOn {
    account: Account("ingress"),
    presence: Presence::Always,
    manifests: &[
        manifest!("0000_01_ingress_operator.yaml"),
        manifest!("0000_10_ingress_role.yaml"),
        manifest!("0000_50_ingress.yaml"),
    ],
    values: |cluster| {
        let own = [
            ("ROUTER_REPLICAS", cluster.router_nodes().min(2).to_string()),
            ("TRAEFIK_IMAGE", TRAEFIK_IMAGE.into()),
        ];
        [own, route_source::values(cluster)].concat()
    },
    start: |starter| starter.start(Ingress::new(starter.context)),
    serve: |server, mounts| {
        mounts.public(server::routes(server, &server.accounts.client(ADD_ON.account)));
        Ok(())
    },
};

struct Ingress {
    routers: Workload,
    secret_api: Api<Secret>,
    secrets: Cache<Secret>,
    /// Nothing where the router reads the API itself.
    statuses: Option<Statuses>,
}

impl Ingress {
    fn new(context: &Context) -> Self {
        let (client, cluster) = (context.accounts.client(ADD_ON.account), context.cluster());
        let secret_api = Api::namespaced(client.clone(), names::INGRESS_NAMESPACE);
        Self {
            statuses: cluster.add_ons.as_ref().map(|_| {
                Statuses::new(client, cluster.apps_domain(), cluster.has(Capability::Routes))
            }),
            routers: context.workload(names::INGRESS_NAMESPACE, "router-default"),
            secrets: Cache::selecting(secret_api.clone(), &format!("metadata.name={SECRET}")),
            secret_api,
        }
    }

    async fn renew_certificate(&self, context: &Context) -> Result<()> {
        let cluster_ca = &context.config.cluster_ca;
        let authorization = format!("Bearer {}", server::router_token(cluster_ca));
        let present = |key| text_of(&*self.secrets.get(SECRET)?, key);
        let validity = present("tls.crt").and_then(|pem| Validity::of_pem(pem.as_bytes()).ok());
        if validity.is_some_and(|validity| !validity.is_due(Timestamp::now()))
            && present("authorization").as_ref() == Some(&authorization)
        {
            return Ok(());
        }
        let subject = Identity::Router.subject(context.cluster(), &context.config.config.host);
        let pair = cluster_ca.sign(&subject)?;
        // Traefik reloads when its configuration changes, not when a file that it names does.
        let certificate = json!({"certFile": pair.certificate, "keyFile": pair.key});
        let traefik = json!({"tls": {"stores": {"default": {"defaultCertificate": certificate}}}});
        let bytes = |text: String| ByteString(text.into_bytes());
        let data = json!({"tls.crt": bytes(pair.certificate), "tls.key": bytes(pair.key.0), "traefik.yaml": bytes(traefik.to_string()),
            "ca.crt": bytes(cluster_ca.certificate.clone()), "authorization": bytes(authorization)});
        apply(&self.secret_api, SECRET, json!({"type": "kubernetes.io/tls", "data": data})).await?;
        tracing::info!("Issued the router's default certificate");
        Ok(())
    }
}

impl Operator for Ingress {
    fn name(&self) -> &'static str {
        "ingress"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let statuses = self.statuses.iter().flat_map(Statuses::watches).collect();
        [
            self.routers.watches(),
            context.network_check.watches(),
            vec![self.secrets.watch()],
            statuses,
        ]
        .concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        tokio::join!(self.routers.filled(), self.secrets.filled());
        self.renew_certificate(context).await?;
        if let Some(statuses) = &mut self.statuses {
            statuses.write().await;
        }
        let pods = self.routers.pods();
        let stuck = pods.iter().filter(|pod| running_address(pod).is_none());
        let mut problems: Vec<_> = stuck.map(|pod| self.routers.why_not_running(pod)).collect();
        if pods.is_empty() {
            problems.push(self.routers.no_pod(""));
        }
        let routers: Vec<_> = pods.iter().filter_map(|pod| running_address(pod)).collect();
        let name = context.cluster().canary_name();
        let mut answered = false;
        match endpoints(context, &name, &routers).await {
            Err(problem) => problems.push(problem),
            Ok(endpoints) => {
                for endpoint in endpoints {
                    match canary(context, &name, endpoint).await {
                        Ok(()) => answered = true,
                        Err(error) => {
                            problems.push(explain(context, &name, endpoint, &routers, error).await)
                        }
                    }
                }
            }
        }
        if problems.is_empty() {
            problems = unready_behind_balancer(context, &name, &routers).await;
        }
        Ok(Observation {
            working: answered.then(|| format!("https://{name} answered through the router")),
            problems,
        })
    }
}

/// Where users' requests enter: the load balancer, or else each router.
async fn endpoints(
    context: &Context,
    name: &str,
    routers: &[Ipv4Addr],
) -> Result<Vec<SocketAddr>, Problem> {
    if context.cluster().routing == Routing::Direct {
        return Ok(routers.iter().map(|router| (*router, ports::HTTPS).into()).collect());
    }
    match tokio::net::lookup_host((name, ports::HTTPS)).await {
        Ok(found) => Ok(found.take(usize::from(!routers.is_empty())).collect()),
        Err(error) => {
            let object = format!("*.{}", context.cluster().apps_domain());
            Err(Problem::new(
                "NoDNSRecord",
                &object,
                format!("has no DNS record: lookup {name}: no such host ({error})"),
            )
            .with(Fact::NoDnsRecord { name: object }))
        }
    }
}

/// A request through a load balancer proves only the router that it happened to reach, and a
/// router accepts connections well before it has its routes and certificate.
async fn unready_behind_balancer(
    context: &Context,
    name: &str,
    routers: &[Ipv4Addr],
) -> Vec<Problem> {
    let mut problems = Vec::new();
    if context.cluster().routing == Routing::LoadBalancer && routers.len() > 1 {
        for router in routers {
            if let Err(error) = canary(context, name, (*router, ports::HTTPS).into()).await {
                let (object, detail) =
                    (format!("The router at {router}"), format!("does not answer yet: {error}"));
                problems.push(Problem::new("RouterNotAnswering", object, detail));
            }
        }
    }
    problems
}

/// A request for `name`, sent to `address`.
pub async fn canary(
    context: &Context,
    name: &str,
    address: SocketAddr,
) -> Result<(), RequestError> {
    let request = async {
        let tls = tls::client(&context.config.cluster_ca.certificate, None)?;
        Endpoint { name: name.into(), ..Endpoint::direct(address, Some(tls)) }
            .get("/", TIMEOUT)
            .await
    };
    request.await.map(drop).map_err(RequestError::from)
}

/// Finds the link of the path at which a failed request stopped.
async fn explain(
    context: &Context,
    name: &str,
    endpoint: SocketAddr,
    routers: &[Ipv4Addr],
    error: RequestError,
) -> Problem {
    if error.kind == (RequestErrorKind::Answered { status: 404 }) {
        return Problem::new("NoRoute", CANARY, format!("has no route in the router: {error}"));
    }
    if matches!(error.kind, RequestErrorKind::Answered { .. }) {
        return Problem::new(
            "NoBackend",
            CANARY,
            format!("has a route, but no pod answers behind it: {error}"),
        );
    }
    if let Some(router) =
        routers.first().filter(|_| context.cluster().routing == Routing::LoadBalancer)
        && canary(context, name, (*router, ports::HTTPS).into()).await.is_ok()
    {
        let detail =
            format!("does not forward to the router at {router}, which answers directly: {error}");
        return Problem::new(
            "LoadBalancerNotForwarding",
            format!("The load balancer at {endpoint}"),
            detail,
        )
        .with(Fact::LoadBalancerNotForwarding { address: endpoint.to_string() });
    }
    Problem::new("RouterNotAnswering", "The router", format!("does not answer yet: {error}"))
}
