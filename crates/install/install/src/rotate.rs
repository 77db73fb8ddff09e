//! `garboard rotate admin-credential`. The API servers trust both credentials for a moment, so that an interruption
//! locks no one out.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use garboard_api::Member;
use garboard_assets::catalog::{AdminCertificate, Keys, KubeadminPassword};
use garboard_assets::{Asset, InstallDir, Record, Store};
use garboard_cluster::promptly;
use garboard_config::Capability;
use garboard_pki::tls;
use garboard_sys::files;
use garboard_sys::net::{Endpoint, RequestError, RequestErrorKind};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::Patch;
use serde_json::json;

use crate::assets::load_manifests;
use crate::cluster::{Cluster, ensure_not_restoring};
use crate::create::generation::Live;
use crate::create::write_access_files;
use crate::failure::During;
use crate::submission::Recipients;
use crate::wait::{Step, Wait};
use crate::{Failure, FailureKind, Session};

/// An API server that misses the change of its file reads it again within a minute.
const RELOAD_DEADLINE: Duration = Duration::from_secs(3 * 60);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const REVOKED_KUBECONFIG: &str = "auth/kubeconfig.revoked";

pub async fn admin_credential(session: &Session) -> Result<(), Failure> {
    let mut store = session.lock().await?;
    let cluster = Cluster::of(&session.dir, &store.state).await?;
    ensure_not_restoring(&cluster.record)?;
    Live::of(&cluster).await.ensure_known_to(&cluster.record).during(FailureKind::InstallConfig)?;
    Ok(rotate(session, &mut store, &cluster).await?)
}

async fn rotate(session: &Session, store: &mut Store, cluster: &Cluster) -> Result<()> {
    let (keys, old) =
        (store.state.existing::<Keys>()?, store.state.existing::<AdminCertificate>()?);
    ensure!(
        old.0.is_self_signed(),
        "this cluster's CA signed auth/kubeconfig, as in the first release, and Kubernetes cannot revoke such a certificate"
    );
    let manifests = load_manifests(session, store, &cluster.record.cluster)?;
    ensure!(
        cluster.record.completed && files::digest_of(&manifests) == cluster.record.manifests_digest,
        "the cluster does not have all of this directory's changes yet: run `garboard create cluster` first"
    );
    let mut masters = cluster.members().await?;
    masters.retain(Member::is_master);
    let hosts = Recipients { session, cluster, hosts: &masters };
    let ca = &keys.0.cluster_ca.certificate;
    let password = KubeadminPassword::generate(&())?;
    let has_password = cluster.record.cluster.has(Capability::Authentication);
    let trusting = |credentials: &[&AdminCertificate]| {
        let mut record = cluster.record.clone();
        record.cluster.admin_certificates =
            credentials.iter().flat_map(|it| it.trust_anchors()).collect();
        if let Some(add_ons) = record.cluster.add_ons.as_mut().filter(|_| has_password) {
            add_ons.kubeadmin_hash = Some(password.hash.clone());
        }
        record
    };

    let new = AdminCertificate::generate(&&keys)?;
    // One that an interrupted run has replaced is trusted still, and goes now.
    hosts.send(store, trusting(&[&old, &new]), &manifests).await?;
    await_answer(&hosts, ca, &new, None).await?;
    store.put(&&keys, &new)?;
    if has_password {
        store.put(&(), &password)?;
        session.reporter.info(format!("{} has a new password", InstallDir::KUBEADMIN_PASSWORD));
    }
    replace_kubeconfig(session, store, &cluster.record)?;

    let record = trusting(&[&new]);
    let bundle = record.cluster.client_ca_bundle(ca);
    hosts.send(store, record, &manifests).await?;
    await_answer(&hosts, ca, &old, Some(RequestErrorKind::Answered { status: 401 })).await?;
    tell_extension_servers(&Cluster::of(&session.dir, &store.state).await?, &bundle).await?;
    session.reporter.info(format!(
        "{} has a new credential, and every API server refuses the old one",
        InstallDir::KUBECONFIG
    ));
    Ok(())
}

/// The old file is kept for any edits in it.
fn replace_kubeconfig(session: &Session, store: &mut Store, record: &Record) -> Result<()> {
    let path = session.dir.join(InstallDir::KUBECONFIG);
    if path.exists() {
        std::fs::rename(&path, session.dir.join(REVOKED_KUBECONFIG))?;
    }
    write_access_files(
        session,
        store,
        record.endpoints.clone().context("the cluster has no endpoints")?,
    )
}

/// Until each API server answers `credential` with that error, or with none.
async fn await_answer(
    hosts: &Recipients<'_>,
    ca: &str,
    credential: &AdminCertificate,
    expected: Option<RequestErrorKind>,
) -> Result<()> {
    let tls = Some(tls::client(ca, Some(&credential.0))?);
    let look = async || {
        for master in hosts.hosts {
            let server = Endpoint { tls: tls.clone(), ..hosts.cluster.api_server(master) };
            let error = server.get("/api", REQUEST_TIMEOUT).await.err().map(RequestError::from);
            if error.as_ref().map(|error| error.kind) != expected {
                let answer =
                    error.map_or("it still takes the old credential".into(), |error| error.message);
                return Step::waiting_because(format!("{} has not yet", master.name), answer);
            }
        }
        Step::Done
    };
    Wait::quietly(hosts.session, RELOAD_DEADLINE, "the API servers to reload their certificates")
        .until(None, look)
        .await
}

/// Aggregated APIs trust this list, to which the API servers only ever add.
async fn tell_extension_servers(cluster: &Cluster, bundle: &str) -> Result<()> {
    let config_maps = Api::<ConfigMap>::namespaced(cluster.api.clone(), "kube-system");
    let patch = Patch::Merge(json!({"data": {"client-ca-file": bundle}}));
    promptly(config_maps.patch("extension-apiserver-authentication", &Default::default(), &patch))
        .await
        .map(drop)
}
