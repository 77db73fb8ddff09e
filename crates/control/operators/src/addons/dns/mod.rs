//! `dns`: every node runs CoreDNS, and resolves a Service through the DNS Service's address.

mod guard;

use std::time::{Duration, Instant};

use anyhow::Result;
use garboard_api::Member;
use garboard_api::agent::Probe;
use garboard_cluster::{Watch, names};
use garboard_release::COREDNS_IMAGE;

use crate::framework::{
    Account, AddOn, Context, NodeChecks, Observation, Operator, Presence, Problem, Workload,
    manifest, probe_from,
};

const NAME: &str = "kubernetes.default.svc.cluster.local.";
/// How often the guard is renewed. It reads every EndpointSlice.
const GUARD_INTERVAL: Duration = Duration::from_secs(600);
const GUARD_INTERVAL_IN_TROUBLE: Duration = Duration::from_secs(10);

pub const ADD_ON: AddOn = AddOn {
    account: Account("dns"),
    presence: Presence::Always,
    manifests: &[
        manifest!("0000_01_dns_operator.yaml"),
        manifest!("0000_10_dns_role.yaml"),
        manifest!("0000_50_dns.yaml"),
    ],
    values: |cluster| {
        vec![
            ("DNS_ADDRESS", cluster.dns_service_address().to_string()),
            ("COREDNS_IMAGE", COREDNS_IMAGE.into()),
        ]
    },
    start: |starter| starter.start(Dns::new(starter.context)),
    serve: |_, _| Ok(()),
};

struct Dns {
    pods: Workload,
    checks: NodeChecks,
    guarded: Option<Instant>,
}

impl Dns {
    fn new(context: &Context) -> Self {
        Self {
            pods: context.workload(names::DNS_NAMESPACE, "dns-default"),
            checks: NodeChecks::default(),
            guarded: None,
        }
    }

    async fn guard(&mut self, context: &Context, interval: Duration) -> Result<(), Problem> {
        if self.guarded.is_some_and(|last| last.elapsed() < interval) {
            return Ok(());
        }
        let client = context.accounts.client(ADD_ON.account);
        guard::enforce(&client, context.control_plane_is_up_to_date()).await.map_err(|error| {
            let detail = format!("is not guarded against objects that crash it: {error:#}");
            Problem::new("NotGuarded", "CoreDNS", detail)
        })?;
        self.guarded = Some(Instant::now());
        Ok(())
    }
}

async fn look_up_from(context: &Context, node: &Member) -> Result<(), Problem> {
    let cluster = context.cluster();
    let server = (cluster.dns_service_address(), 53).into();
    let probe = Probe::Dns { server, name: NAME.into(), expected: cluster.api_service_address() };
    let failed = |error| {
        Problem::new(
            "LookupFailed",
            format!("Node {}", node.name),
            format!("has no cluster DNS yet: {error}"),
        )
    };
    probe_from(context, node, probe).await.map_err(failed)
}

impl Operator for Dns {
    fn name(&self) -> &'static str {
        "dns"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        [self.pods.watches(), vec![context.nodes.watch()]].concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        self.pods.filled().await;
        let nodes = self.pods.on_each(context.node_members(), &context.nodes);
        let mut problems = self.checks.run(&nodes, |node, _| look_up_from(context, node)).await;
        let passed = nodes.len() - problems.len();
        let working = (passed > 0)
            .then(|| format!("A Service's name resolved on {passed} of {} nodes", nodes.len()));
        let interval = if problems.is_empty() { GUARD_INTERVAL } else { GUARD_INTERVAL_IN_TROUBLE };
        problems.extend(self.guard(context, interval).await.err());
        Ok(Observation { working, problems })
    }
}
