//! `image-registry`: upstream's registry on a volume, behind the add-on servers.

mod gate;
mod objects;
mod paths;
mod pruning;
mod pull_secrets;

use std::time::Duration;

use anyhow::{Context as _, Result};
use garboard_api::{Fact, IMAGE_REGISTRY, Member, ports};
use garboard_cluster::{Watch, promptly};
use garboard_config::Capability;
use garboard_pki::{Authority, KeyPair, Subject, TEN_YEARS, tls};
use garboard_release::REGISTRY_IMAGE;
use garboard_sys::net::is_certificate_error;
use http::{StatusCode, header};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kube::{Api, Client, ResourceExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use self::objects::{CLAIM, NAMESPACE, Objects, TLS_NAME, TLS_SECRET};
use self::pruning::KeepList;
use self::pull_secrets::PullSecrets;
use crate::framework::policies::Keeper;
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Recheck, Warnings, Workload,
    manifest, running_address, secrets,
};
use crate::serving::http::{send, url};

const DIRECTORY_INTERVAL: Duration = Duration::from_secs(30);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const PROBE_INTERVAL: Duration = Duration::from_secs(120);

pub const ADD_ON: AddOn = AddOn {
    account: Account("image-registry"),
    presence: Presence::Optional(Capability::ImageRegistry),
    manifests: &[manifest!("0000_50_image-registry.yaml")],
    values: |_| {
        let script = include_str!("prune.sh")
            .lines()
            .map(|line| format!("    {line}").trim_end().to_owned());
        vec![
            ("IMAGE_REGISTRY", IMAGE_REGISTRY.into()),
            ("REGISTRY_IMAGE", REGISTRY_IMAGE.into()),
            ("REGISTRY_PORT", ports::IMAGE_REGISTRY.to_string()),
            ("PRUNE_SCRIPT", Vec::from_iter(script).join("\n")),
        ]
    },
    start: |starter| starter.start(ImageRegistry::new(starter.context)),
    serve: |server, mounts| {
        mounts.public(gate::routes(server.clone(), server.accounts.client(ADD_ON.account)));
        Ok(())
    },
};

struct ImageRegistry {
    client: Client,
    workload: Workload,
    objects: Objects,
    pull_secrets: PullSecrets,
    keep_list: KeepList,
    mutation: Keeper,
    warnings: Warnings,
    /// By the versions of the pods and of the certificate, and the hosts.
    probe: Recheck<(Vec<Option<String>>, Vec<Member>)>,
    /// By volume.
    directory: Recheck<String>,
}

impl ImageRegistry {
    fn new(context: &Context) -> Self {
        let client = context.accounts.client(ADD_ON.account);
        Self {
            workload: context.workload(NAMESPACE, "image-registry"),
            objects: Objects::new(&client),
            pull_secrets: PullSecrets::new(&client),
            keep_list: KeepList::new(&client),
            probe: Recheck::every(PROBE_INTERVAL),
            directory: Recheck::every(DIRECTORY_INTERVAL),
            mutation: Keeper::default(),
            warnings: Warnings::new(client.clone(), "image-registry"),
            client,
        }
    }

    /// The registry reads it only as it starts, so it is made to last.
    async fn issue_certificate(&self) -> Result<()> {
        if self.objects.identity().is_none() {
            let subject = Subject {
                server_names: vec![TLS_NAME.into()],
                ..Subject::client(Authority::Cluster, TLS_NAME, TEN_YEARS)
            };
            let secret = secrets::of_pair(TLS_SECRET, &KeyPair::self_signed(&subject)?);
            let written = promptly(
                Api::<Secret>::namespaced(self.client.clone(), NAMESPACE)
                    .create(&Default::default(), &secret),
            )
            .await?;
            self.objects.secrets.catch_up_with(&written).await;
            self.delete_pods(|pod| running_address(pod).is_some()).await?;
        }
        Ok(())
    }

    /// A kubelet may mount the Secret from its cache, as after a restore, and bring it up to date too late.
    async fn replace_pod_with_stale_certificate(&self) -> Result<()> {
        let Some((address, identity)) = self.objects.address().zip(self.objects.identity()) else {
            return Ok(());
        };
        let connector = TlsConnector::from(tls::client(&identity.certificate, Some(&identity))?);
        let handshake = async {
            let stream = TcpStream::connect((address, ports::IMAGE_REGISTRY)).await?;
            anyhow::Ok(connector.connect(TLS_NAME.try_into()?, stream).await?)
        };
        let outcome = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await;
        if matches!(outcome, Ok(Err(error)) if is_certificate_error(&error)) {
            tracing::info!(
                "The registry has another certificate than its Secret, so its pod is replaced"
            );
            self.delete_pods(|pod| running_address(pod).is_some()).await?;
        }
        Ok(())
    }

    /// A claim whose volume went with its node is deleted, and the manifests then make another. After a restore onto
    /// new disks, only the volume's directory is missing.
    async fn replace_lost_volume(&mut self, context: &Context) -> Result<()> {
        let Some(claim) = self.objects.claims.get(CLAIM) else { return Ok(()) };
        let is_ours = claim
            .annotations()
            .get("volume.kubernetes.io/storage-provisioner")
            .is_some_and(|it| it.starts_with("garboard.io/"));
        let node = context.node_members().into_iter().find(|node| {
            claim.annotations().get("volume.kubernetes.io/selected-node") == Some(&node.name)
        });
        let has_left = is_ours && node.is_none() && self.objects.volume().is_some();
        if has_left
            || claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Lost"))
        {
            if claim.metadata.deletion_timestamp.is_none() {
                tracing::warn!("The registry's volume is gone, so it starts afresh with no images");
                let claims =
                    Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), NAMESPACE);
                promptly(claims.delete(CLAIM, &Default::default())).await?;
            }
            return self
                .delete_pods(|pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some()))
                .await;
        }
        let node = node.filter(|node| is_ours && context.fleet.status(node).is_ok());
        let volume = self.objects.volume().filter(|volume| self.directory.is_due(volume));
        if let Some((node, volume)) = node.zip(volume) {
            context.agents.on(&node).create_volume(&volume).await?;
            self.directory.record(volume, true);
        }
        Ok(())
    }

    async fn delete_pods(&self, which: impl Fn(&Pod) -> bool) -> Result<()> {
        let api = Api::<Pod>::namespaced(self.client.clone(), NAMESPACE);
        for pod in self
            .objects
            .pods
            .list()
            .iter()
            .filter(|pod| pod.metadata.deletion_timestamp.is_none() && which(pod))
        {
            promptly(api.delete(&pod.name_any(), &Default::default())).await?;
        }
        Ok(())
    }

    /// Starts an upload as a client does, and takes it back, so that a registry that no one uses holds no file.
    async fn probe(&self, context: &Context, host: &Member) -> Result<Result<(), Problem>> {
        let password = self.pull_secrets.password(NAMESPACE).context("it has no pull secret")?;
        let client = context.http()?;
        let request = |method, path: &str| {
            client
                .request(method, url(host.address, ports::LOGIN, path))
                .basic_auth(NAMESPACE, Some(&password))
        };
        let next = |answer: reqwest::Response| {
            anyhow::Ok(
                answer
                    .headers()
                    .get(header::LOCATION)
                    .context("it named no upload")?
                    .to_str()?
                    .to_owned(),
            )
        };
        let started = request(http::Method::POST, &format!("/v2/{NAMESPACE}/probe/blobs/uploads/"))
            .send()
            .await?;
        if started.status() == StatusCode::INTERNAL_SERVER_ERROR {
            let detail =
                format!("cannot write to its volume: {:.400}", started.text().await?.trim());
            return Ok(Err(
                Problem::new("CannotStore", "The registry", detail).with(Fact::RegistryCannotStore)
            ));
        }
        let upload = next(started.error_for_status()?)?;
        let upload = next(send(request(http::Method::PATCH, &upload).body("probe")).await?)?;
        send(request(http::Method::DELETE, &upload)).await?;
        Ok(Ok(()))
    }
}

impl Operator for ImageRegistry {
    const RESTS: bool = true;

    fn name(&self) -> &'static str {
        "image-registry"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        let own = vec![self.keep_list.watch(), context.add_on_servers.watch()];
        [self.workload.watches(), self.objects.watches(), self.pull_secrets.watches(), own].concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        if context
            .cluster()
            .revision
            .as_ref()
            .is_some_and(|it| !it.software.images.contains_key(REGISTRY_IMAGE))
        {
            let working = "Not running: the cluster's release is older than the registry. `garboard upgrade` brings one";
            return Ok(Observation { working: Some(working.into()), problems: Vec::new() });
        }
        tokio::join!(self.workload.filled(), self.objects.filled());
        self.issue_certificate().await?;
        self.mutation.keep(context, &self.client, pull_secrets::mutation()).await?;
        self.warnings.send(self.pull_secrets.write().await).await;
        self.keep_list.follow(self.objects.is_pruning()).await?;
        if self.objects.address().is_none() {
            self.replace_lost_volume(context).await?;
            let pod = self.workload.pods().first().map(|pod| self.workload.why_not_running(pod));
            return Ok(pod.unwrap_or_else(|| self.workload.no_pod("")).into());
        }
        let hosts = match context.add_on_servers.serving() {
            Ok(hosts) => hosts,
            Err(problem) => return Ok(problem.into()),
        };
        let mut versions =
            Vec::from_iter(self.workload.pods().iter().map(|pod| pod.resource_version()));
        versions.push(self.objects.secrets.get(TLS_SECRET).and_then(|it| it.resource_version()));
        let subject = (versions, hosts.clone());
        let is_due = self.probe.is_due(&subject);
        let mut problems = Vec::new();
        for host in hosts.iter().filter(|_| is_due) {
            let failed = |error: anyhow::Error| {
                Problem::new(
                    "PushFailed",
                    "The registry",
                    format!("takes no upload through {} yet: {}", host.name, error.root_cause()),
                )
            };
            problems.extend(self.probe(context, host).await.map_err(failed).flatten().err());
        }
        let working = (problems.len() < hosts.len())
            .then(|| "An upload reached the registry's volume".into());
        if working.is_none() {
            self.replace_pod_with_stale_certificate().await?;
        }
        if is_due {
            self.probe.record(subject, problems.is_empty());
        }
        Ok(Observation { working, problems })
    }
}
