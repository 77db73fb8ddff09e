//! A healthy cluster for a test to start from.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use garboard_agent_client::Agents;
use garboard_api::{AgentCaller, HostConfig, Member, Revision, Software};
use garboard_assets::Record;
use garboard_assets::catalog::ClusterId;
use garboard_config::Role;
use garboard_pki::ClusterKeys;
use garboard_platform::{cluster_spec, members};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Journal, ScriptedAgents, ScriptedApi, ScriptedHost, ScriptedProvider};

const HEARTBEAT: Duration = Duration::from_secs(10);

/// `master-0` and so on, and `worker-0` and so on, as on `local`. It has the generation 1, and Kubernetes 1.33.4.
pub struct Scene {
    pub record: Record,
    pub keys: ClusterKeys,
    pub journal: Journal,
    pub api: ScriptedApi,
    pub agents: Arc<ScriptedAgents>,
    pub provider: Arc<ScriptedProvider>,
}

impl Scene {
    pub fn new(masters: u32, workers: u32) -> Result<Self> {
        let (record, keys, journal) =
            (record(masters, workers)?, ClusterKeys::generate()?, Journal::default());
        let host = |member| {
            ScriptedHost::new(HostConfig::new(&record.cluster, member, &[]), &record.members)
        };
        let hosts = record.members.iter().map(host).collect();
        let agents = Arc::new(ScriptedAgents::new(&keys, hosts, journal.clone())?);
        let api = ScriptedApi::new(journal.clone());
        for member in &record.members {
            api.put("hosts", json!({"metadata": {"name": member.name}, "spec": member}));
            if member.is_node {
                api.put("nodes", ready_node(&member.name));
            }
        }
        tokio::spawn(renew_leases(api.clone(), record.members.clone()));
        let provider = ScriptedProvider {
            agents: agents.clone(),
            journal: journal.clone(),
            is_broken: false.into(),
        };
        Ok(Self { record, keys, journal, api, agents, provider: provider.into() })
    }

    pub fn member(&self, name: &str) -> Member {
        let found = self.record.members.iter().find(|member| member.name == name);
        found.expect("there is no such host").clone()
    }

    pub fn agents_client(&self) -> Result<Agents> {
        let identity = self.keys.issue(&AgentCaller::installer())?;
        Agents::new(self.agents.clone(), &self.keys.agent_ca.certificate, &identity)
    }
}

pub fn install_config(masters: u32, workers: u32) -> String {
    format!(
        "apiVersion: v1\nmetadata: {{name: demo}}\nbaseDomain: example.test\nplatform: {{local: {{egress: false}}}}\n\
         controlPlane: {{name: master, replicas: {masters}}}\ncompute: [{{name: worker, replicas: {workers}}}]\n"
    )
}

fn record(masters: u32, workers: u32) -> Result<Record> {
    let config = garboard_config::parse(install_config(masters, workers).as_bytes()).config;
    let config = config.context("there can be no such cluster")?;
    let mut cluster = cluster_spec(&config, &ClusterId("id".into()));
    let software = Software {
        release_digest: "release".into(),
        kubernetes: "1.33.4".parse().ok().context("that is no version")?,
        agent_digest: "agent".into(),
        garboard: garboard_api::VERSION.into(),
        images: Default::default(),
    };
    (cluster.generation, cluster.revision) = (1, Some(Revision::new(software, &config)));
    let members = members::plan(&config, &cluster, &[], &[], None)?;
    Ok(Record {
        generations: [1].into(),
        has_etcd: true,
        completed: true,
        ..Record::new(config, cluster, members)
    })
}

/// As the kubelets and the leading controller manager would.
async fn renew_leases(api: ScriptedApi, members: Vec<Member>) {
    let kubelets = members.iter().map(|member| ("kube-node-lease", &*member.name));
    let leases: Vec<_> = kubelets.chain([("kube-system", "kube-controller-manager")]).collect();
    for beat in 0.. {
        let time = format!("{:.6}", Timestamp::UNIX_EPOCH + HEARTBEAT * beat);
        for (namespace, name) in &leases {
            api.put("leases", json!({"metadata": {"namespace": namespace, "name": name}, "spec": {"renewTime": time}}));
        }
        tokio::time::sleep(HEARTBEAT).await;
    }
}

pub fn ready_node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]}})
}

/// One of as many as 1,024, which are in no [`Scene`].
pub fn worker(n: u32) -> Member {
    let subnet = format!("{}/25", Ipv4Addr::from(0x0a82_0000 + (n << 7)));
    Member {
        name: format!("stand-in-{n:04}"),
        role: Role::Worker,
        address: Ipv4Addr::from(0x0a64_0001 + n),
        pod_subnet: subnet.parse().expect("it is a subnet"),
        is_node: true,
    }
}

/// Fails the test unless `condition` comes to hold within an hour of tokio's clock.
pub async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..3600 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    panic!("waited in vain until {what}");
}
