//! Diagnoses the cluster from inside, as the installer does from outside: from the agents' logs and the API's objects.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use garboard_agent_client::Agents;
use garboard_api::{AddOnServerConfig, ports};
use garboard_cluster::Host;
use garboard_diagnose::{Analyzer, Diagnosis, Options};
use garboard_gather::{Follower, Sources};
use garboard_sys::net::Direct;
use kube::Client;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// After this long with no request, the logs and the compiled rules are let go.
const IDLE: Duration = Duration::from_secs(120);

pub struct Diagnostician {
    client: Client,
    agents: Agents,
    cluster_ca: String,
    /// One diagnosis runs at a time, however many people look.
    case: Arc<Mutex<Option<Case>>>,
}

struct Case {
    follower: Follower,
    analyzer: Analyzer,
    last_asked: Instant,
}

impl Diagnostician {
    pub fn new(config: &AddOnServerConfig, client: Client) -> Result<Self> {
        let case = Arc::default();
        tokio::spawn(close_when_idle(Arc::clone(&case)));
        Ok(Self {
            client,
            agents: Agents::new(Arc::new(Direct), &config.agent_ca, &config.console)?,
            cluster_ca: config.cluster_ca.certificate.clone(),
            case,
        })
    }

    /// The objects are read with `token`, so the diagnosis cites none that its user may not see.
    pub async fn diagnose(&self, token: &str) -> Result<Diagnosis> {
        let api = (Ipv4Addr::LOCALHOST, ports::API).into();
        let sources = Sources {
            hosts: Host::members(&self.client).await?,
            agents: self.agents.clone(),
            api: garboard_cluster::client_with_token(api, &self.cluster_ca, token)?,
            workstation: None,
            ssh_keys: Vec::new(),
        };
        let mut open = self.case.clone().lock_owned().await;
        let mut case = match open.take() {
            Some(case) => case,
            None => tokio::task::spawn_blocking(Case::new).await?,
        };
        let inputs = case.follower.look(&sources).await.into_indexed_inputs();
        let analysis = move || {
            let options = Options { detailed: true, ..Options::default() };
            let diagnosis = case.analyzer.analyze_with(&inputs, options, |_, _| {});
            *open = Some(Case { last_asked: Instant::now(), ..case });
            diagnosis
        };
        Ok(tokio::task::spawn_blocking(analysis).await?)
    }
}

impl Case {
    fn new() -> Self {
        Self {
            follower: Follower::default(),
            analyzer: Analyzer::built_in(),
            last_asked: Instant::now(),
        }
    }
}

async fn close_when_idle(case: Arc<Mutex<Option<Case>>>) {
    loop {
        tokio::time::sleep(IDLE).await;
        case.lock().await.take_if(|case| case.last_asked.elapsed() > IDLE);
    }
}
