//! A pod's further interfaces, which its annotation asks for. This runs in the CNI plugin, and does
//! nothing for a pod that asks for none. [`garboard_secondary_network`] decides what is allowed.

mod api;
mod delegate;
mod records;

use anyhow::{Context, Result};
use garboard_api::{HostBundle, Layout, ports};
use garboard_secondary_network::{Attachment, Interface, Reserved, Selection, Status, fence};
use garboard_sys::command;
use tokio::process::Command;

pub use self::api::PodName;
pub use self::delegate::Sandbox;
use self::delegate::Verb;

/// The analyser tells a refusal from a failure by these words.
const REFUSED: &str = "it is refused";

/// Makes all of the interfaces or none. `own` is the pod's status on the pod network.
pub async fn attach(
    layout: &Layout,
    pod: &PodName,
    sandbox: &Sandbox,
    selections: &[Selection],
    own: Status,
) -> Result<()> {
    let bundle = HostBundle::load(&layout.bundle())?;
    let networking = &bundle.config.cluster.networking;
    let reserved = Reserved {
        cluster_network: networking.cluster_network,
        service_network: networking.service_network,
        hosts: bundle.members.iter().map(|member| member.address).collect(),
        overlay_port: ports::VXLAN,
    };
    let leases = layout.data.join("secondary-networks/leases");
    let mut attachments = Vec::new();
    for selection in selections {
        let plan = async {
            let config = api::definition(&bundle, selection).await?;
            Attachment::plan(selection, &config, &reserved, &leases).context(REFUSED)
        };
        attachments.push(plan.await.with_context(|| failure(selection))?);
    }

    let mut statuses = vec![own];
    for (index, (attachment, selection)) in attachments.iter().zip(selections).enumerate() {
        // The runtime follows any failure with a DEL, which undoes all that is on record.
        records::write(layout, &sandbox.id, &attachments[..=index])?;
        let made = add(layout, sandbox, attachment, selection, &reserved).await;
        statuses.push(made.with_context(|| failure(selection))?);
    }
    api::publish(layout, &bundle, pod, &statuses).await.context("cannot write its network-status")
}

/// Needs neither the API nor the agent.
pub async fn detach(layout: &Layout, sandbox: &Sandbox) -> Result<()> {
    let Some(attachments) = records::read(layout, &sandbox.id)? else { return Ok(()) };
    let mut outcome = Ok(());
    for attachment in attachments.iter().rev() {
        let removed = remove(layout, sandbox, attachment).await;
        let failure = || format!("error removing container from network {:?}", attachment.network);
        outcome = outcome.and(removed.with_context(failure));
    }
    outcome?;
    records::remove(layout, &sandbox.id)
}

/// In Multus's words, which people search for.
fn failure(selection: &Selection) -> String {
    format!("error adding container to network {:?}", selection.network())
}

async fn add(
    layout: &Layout,
    sandbox: &Sandbox,
    attachment: &Attachment,
    selection: &Selection,
    reserved: &Reserved,
) -> Result<Status> {
    let mut result = serde_json::Value::Null;
    for plugin in &attachment.plugins {
        let mut plugin = plugin.clone();
        if !result.is_null() {
            plugin.config.insert("prevResult".into(), result);
        }
        result = delegate::call(layout, Verb::Add, &plugin, sandbox, &attachment.interface).await?;
    }
    let interface = Interface::of(&result, &attachment.interface)?;
    interface.check(selection, reserved).context(REFUSED)?;
    let mut nft = Command::new("nsenter");
    nft.arg(format!("--net={}", sandbox.netns)).arg(layout.program("nft")).args(["-f", "-"]);
    command::run(&mut nft, fence(&interface, reserved))
        .await
        .context("cannot fence the interface, which takes nftables' egress hook (Linux 5.16)")?;
    Ok(interface.secondary_status(&attachment.network))
}

/// A plugin whose ADD failed often fails its DEL too, as `macvlan` does with no master, and the pod
/// could then never go. The interface ends with the pod anyway, so only its address must be freed.
async fn remove(layout: &Layout, sandbox: &Sandbox, attachment: &Attachment) -> Result<()> {
    let undo = |plugin| delegate::call(layout, Verb::Del, plugin, sandbox, &attachment.interface);
    let mut is_undone = true;
    for plugin in attachment.plugins.iter().rev() {
        if let Err(error) = undo(plugin).await {
            eprintln!("Only freeing the address on {}, since {error:#}", attachment.network);
            is_undone = false;
        }
    }
    if !is_undone {
        let mut ipam = attachment.ipam.clone();
        ipam.config.remove("runtimeConfig");
        match undo(&ipam).await {
            // As when it cannot read its configuration, and so gave none. No retry would help.
            Err(error) if error.is::<delegate::Declined>() => eprintln!("{error:#}"),
            freed => drop(freed?),
        }
    }
    Ok(())
}
