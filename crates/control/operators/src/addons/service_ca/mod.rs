//! `service-ca`: signs a certificate for each Service that asks, and gives the authority to each object that asks.

mod bundles;
mod certificates;
pub mod names;

use anyhow::Result;
use garboard_api::Fact;
use garboard_cluster::{Cache, Watch, promptly};
use garboard_config::Capability;
use garboard_pki::{KeyPair, tls};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, Service};
use kube::{Api, Client, ResourceExt};

use self::bundles::Bundles;
use self::certificates::{Step, Wanted};
use self::names::{NAMESPACE, SIGNING_SECRET};
use crate::framework::{
    Account, AddOn, Context, Observation, Operator, Presence, Problem, Warning, Warnings, manifest,
    secrets,
};

pub const ADD_ON: AddOn = AddOn {
    account: Account("service-ca"),
    presence: Presence::Optional(Capability::ServiceCA),
    manifests: &[manifest!("0000_50_service-ca.yaml")],
    values: |_| Vec::new(),
    start: |starter| starter.start(ServiceCa::new(starter.context.accounts.client(ADD_ON.account))),
    serve: |_, _| Ok(()),
};

struct ServiceCa {
    client: Client,
    services: Cache<Service>,
    secrets: Cache<Secret>,
    bundles: Bundles,
    warnings: Warnings,
}

impl ServiceCa {
    fn new(client: Client) -> Self {
        Self {
            services: Cache::all(Api::all(client.clone())),
            secrets: Cache::trimmed(Api::all(client.clone()), secrets::keep_only_pair),
            bundles: Bundles::new(&client),
            warnings: Warnings::new(client.clone(), "service-ca"),
            client,
        }
    }

    /// Made anew only if its Secret is gone, which is how an administrator replaces it.
    async fn authority(&self) -> Result<Option<KeyPair>> {
        if let Some(secret) = self.secrets.get_in(NAMESPACE, SIGNING_SECRET) {
            return Ok(secrets::pair_of(&secret).filter(|pair| tls::server(pair, None).is_ok()));
        }
        let authority =
            KeyPair::authority(&format!("service-ca@{}", Timestamp::now().as_second()))?;
        self.write(NAMESPACE, secrets::of_pair(SIGNING_SECRET, &authority)).await?;
        Ok(Some(authority))
    }

    async fn serve(
        &self,
        context: &Context,
        wanted: &Wanted<'_>,
        authority: &KeyPair,
    ) -> Result<()> {
        let present = self.secrets.get_in(&wanted.namespace, wanted.secret);
        if wanted.step(present.as_deref(), authority, Timestamp::now())? == Step::Issue {
            let mut secret = wanted.issue(authority, context.cluster().certificate_lifetime)?;
            secret.metadata.resource_version = present.and_then(|it| it.resource_version());
            self.write(&wanted.namespace, secret).await?;
        }
        Ok(())
    }

    /// It fails rather than overwrite what the cache has not seen.
    async fn write(&self, namespace: &str, secret: Secret) -> Result<()> {
        let (api, options) =
            (Api::<Secret>::namespaced(self.client.clone(), namespace), Default::default());
        let written = match secret.resource_version() {
            Some(_) => promptly(api.replace(&secret.name_any(), &options, &secret)).await?,
            None => promptly(api.create(&options, &secret)).await?,
        };
        self.secrets.catch_up_with(&written).await;
        Ok(())
    }
}

impl Operator for ServiceCa {
    fn name(&self) -> &'static str {
        "service-ca"
    }

    fn watches(&self, _: &Context) -> Vec<Watch> {
        [vec![self.services.watch(), self.secrets.watch()], self.bundles.watches()].concat()
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        tokio::join!(self.services.filled(), self.secrets.filled());
        let Some(authority) = self.authority().await? else {
            let secret = format!("{NAMESPACE}/{SIGNING_SECRET}");
            let problem = Problem::new(
                "SigningKeyUnusable",
                format!("Secret {secret}"),
                "does not hold a certificate and its key",
            );
            return Ok(problem.with(Fact::SigningKeyUnusable { secret }).into());
        };
        let mut warnings = self.bundles.inject(&authority.certificate).await;
        for service in self.services.list() {
            if let Some(wanted) = Wanted::by(&service)
                && let Err(error) = self.serve(context, &wanted, &authority).await
            {
                warnings.push(Warning::new(
                    &*service,
                    "NoServingCertificate",
                    format!("{error:#}"),
                ));
            }
        }
        let canary = self.secrets.get_in(NAMESPACE, "canary").and_then(|it| secrets::pair_of(&it));
        let has_worked = canary
            .is_some_and(|pair| pair.certificate.ends_with(&authority.certificate))
            && self.bundles.in_config_map(NAMESPACE, "signing-cabundle")
                == Some(authority.certificate);
        let why = warnings
            .iter()
            .find(|it| it.object.namespace.as_deref() == Some(NAMESPACE))
            .map(|it| format!(": {}", it.note));
        self.warnings.send(warnings).await;
        if !has_worked {
            let detail = format!(
                "has not been given its certificate and the authority yet{}",
                why.unwrap_or_default()
            );
            return Ok(Problem::new(
                "CanaryNotServed",
                format!("Service {NAMESPACE}/canary"),
                detail,
            )
            .into());
        }
        Ok(Observation {
            working: Some("A Service got its certificate, and a ConfigMap the authority".into()),
            problems: Vec::new(),
        })
    }
}
