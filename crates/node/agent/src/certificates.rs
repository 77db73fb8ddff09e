//! A control-plane host signs and renews its own programs' certificates, so it needs no other
//! host to recover from their expiry.

use std::collections::BTreeMap;

use anyhow::Result;
use garboard_api::{HostConfig, Identity, Layout};
use garboard_pki::{ClusterKeys, KeyPair, Subject, Validity};
use garboard_sys::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub struct Certificates {
    layout: Layout,
    in_use: watch::Sender<BTreeMap<String, Validity>>,
}

#[derive(Serialize, Deserialize)]
struct Issued {
    subject: Subject,
    issuer: String,
    pair: KeyPair,
}

impl Certificates {
    pub fn new(layout: Layout) -> Self {
        Self { layout, in_use: watch::Sender::default() }
    }

    /// The stored certificate, or a new one if that is due or says something else.
    /// It is also at `<name>.pem`, for programs that reload it from there.
    pub fn current(
        &self,
        identity: Identity,
        keys: &ClusterKeys,
        config: &HostConfig,
    ) -> Result<KeyPair> {
        let name = name(identity);
        let subject = identity.subject(&config.cluster, &config.host);
        let issuer = &keys.authority(subject.authority).certificate;
        let record = self.layout.pki(&format!("{name}.json"));
        let stored =
            files::read(&record)?.and_then(|json| serde_json::from_slice::<Issued>(&json).ok());
        let usable = stored.filter(|stored| {
            let fresh =
                stored.pair.validity().is_ok_and(|validity| !validity.is_due(Timestamp::now()));
            fresh && stored.subject == subject && stored.issuer == *issuer
        });
        let pair = match usable {
            Some(stored) => stored.pair,
            None => {
                let pair = keys.issue(&subject)?;
                tracing::info!(
                    "Issued the {name} certificate, valid until {}",
                    pair.validity()?.not_after
                );
                files::write_json(
                    &record,
                    &Issued { subject, issuer: issuer.clone(), pair: pair.clone() },
                )?;
                pair
            }
        };
        files::update(&pem_path(&self.layout, identity), pair.combined(), files::PRIVATE)?;
        let validity = pair.validity()?;
        self.in_use.send_modify(|in_use| {
            in_use.insert(name, validity);
        });
        Ok(pair)
    }

    pub fn in_use(&self) -> BTreeMap<String, Validity> {
        self.in_use.borrow().clone()
    }

    pub fn any_is_due(&self) -> bool {
        self.in_use.borrow().values().any(|validity| validity.is_due(Timestamp::now()))
    }
}

pub fn pem_path(layout: &Layout, identity: Identity) -> std::path::PathBuf {
    layout.pki(&format!("{}.pem", name(identity)))
}

fn name(identity: Identity) -> String {
    match identity {
        Identity::AddOnServer => "add-on-server",
        Identity::Agent => "agent",
        Identity::ApiServer => "kube-apiserver",
        Identity::ApiServerToKubelet => "kube-apiserver-to-kubelet",
        Identity::Console => "console",
        Identity::ControllerManager => "kube-controller-manager",
        Identity::EtcdClient => "etcd-client",
        Identity::EtcdMember => "etcd-member",
        Identity::FrontProxy => "front-proxy-client",
        Identity::KubeProxy => "kube-proxy",
        Identity::MachineConfigServer => "machine-config-server",
        Identity::Monitoring => "monitoring",
        Identity::OperatorsToAgents => "operators-to-agents",
        Identity::Router => "router",
        Identity::Scheduler => "kube-scheduler",
    }
    .into()
}
