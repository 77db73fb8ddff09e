//! `projects`: namespaces that users make for themselves, and see only if they have a role there.

mod request;
mod self_review;
mod server;
mod visible;

use anyhow::Result;
use garboard_cluster::Watch;
use garboard_config::Capability;

use crate::framework::{
    Account, AddOn, AggregatedApi, Context, Observation, Operator, Presence, manifest,
};

pub const ADD_ON: AddOn = AddOn {
    account: Account("projects"),
    presence: Presence::Optional(Capability::Projects),
    manifests: &[manifest!("0000_50_projects.yaml")],
    values: |_| Vec::new(),
    start: |starter| {
        let client = starter.context.accounts.client(ADD_ON.account);
        starter.start(Projects(AggregatedApi::new(client, "project.openshift.io", "v1")));
    },
    serve: |server, mounts| {
        mounts.public(self_review::routes(server.clone()));
        mounts
            .for_api_server(server::routes(server.clone(), server.accounts.client(ADD_ON.account)));
        Ok(())
    },
};

struct Projects(AggregatedApi);

impl Operator for Projects {
    const RESTS: bool = true;

    fn name(&self) -> &'static str {
        "projects"
    }

    fn watches(&self, context: &Context) -> Vec<Watch> {
        vec![self.0.watch(), context.add_on_servers.watch()]
    }

    async fn observe(&mut self, context: &Context) -> Result<Observation> {
        let look = async {
            context.add_on_servers.serving()?;
            self.0.get(context, "projects/default").await
        };
        Ok(match look.await {
            Ok(_) => Observation {
                working: Some("A project was read through the API".into()),
                problems: Vec::new(),
            },
            Err(problem) => problem.into(),
        })
    }
}
