//! The sets follow the installer. Each worker that it adds makes its pool's set one larger, and each that it removes
//! makes that one smaller. So neither of the two undoes what the other did.

use anyhow::Result;
use garboard_cluster::Host;
use kube::ResourceExt;
use serde_json::json;

use super::machines::release;
use super::objects::{
    ADMITTED, Labels, Machine, MachineSet, MachineSetSpec, Metadata, POOL, SET, Selector, Template,
};
use super::pass::Pass;
use super::sets::new_machine;

/// On a set: the uid of the object for which its size was last changed, so that a retry does not count it twice.
const LAST_COUNTED: &str = "garboard.io/last-counted";
pub const BY_INSTALLER: &str = "installer";

/// Returns whether it changed anything.
pub async fn follow_installer(pass: &mut Pass<'_>) -> Result<bool> {
    let pools = pass.context.cluster().pool_sizes();
    let mut has_changed = false;
    for (pool, _) in &pools {
        if pass.sets.iter().all(|set| set.name_any() != *pool) {
            let set = pass.create(&empty_set(pool)).await?;
            pass.sets.push(set);
        }
    }
    for machine in pass.machines.clone() {
        let name = machine.name_any();
        let has_left = pass.host(&name).is_none() && pass.instance(&name).is_none();
        if has_left && machine.is_marked(ADMITTED) && !machine.is_deleted() {
            let_go(pass, &machine).await?;
            has_changed = true;
        }
    }
    for host in pass.hosts.clone() {
        let name = host.name_any();
        let has_machine = pass.machines.iter().any(|machine| machine.name_any() == name);
        if !host.member().is_master() && !has_machine && pass.instance(&name).is_some() {
            adopt(pass, &host).await?;
            has_changed = true;
        }
    }
    for set in &pass.sets {
        let is_of_old_pool = pools.iter().all(|(pool, _)| *pool != set.pool());
        if is_of_old_pool
            && set.name_any() == set.pool()
            && set.spec.replicas == 0
            && pass.machines_of(set).is_empty()
        {
            pass.delete(set).await?;
        }
    }
    Ok(has_changed)
}

fn empty_set(pool: &str) -> MachineSet {
    let labels =
        |keys: &[&str]| Labels::from_iter(keys.iter().map(|key| (key.to_string(), pool.into())));
    let spec = MachineSetSpec {
        selector: Selector { match_labels: labels(&[SET]) },
        template: Template {
            metadata: Metadata { labels: labels(&[SET, POOL]) },
            ..Template::default()
        },
        ..MachineSetSpec::default()
    };
    MachineSet::new(pool, spec)
}

async fn adopt(pass: &mut Pass<'_>, host: &Host) -> Result<()> {
    let name = host.name_any();
    // The operators may not have the config yet that has this worker's pool.
    let pool = name.rsplit_once('-').map(|(pool, _)| pool);
    let Some(set) = count(pass, pool, host.uid(), 1).await? else { return Ok(()) };
    let mut machine = new_machine(&set, &name);
    machine.annotations_mut().insert(ADMITTED.into(), BY_INSTALLER.into());
    tracing::info!("{name} is now a machine of the set {}", set.name_any());
    pass.create(&machine).await.map(drop)
}

async fn let_go(pass: &mut Pass<'_>, machine: &Machine) -> Result<()> {
    count(pass, machine.set_name(), machine.uid(), -1).await?;
    // First, for the installer may be about to give this name to a new worker.
    release(pass, machine).await?;
    pass.delete(machine).await
}

/// Returns the set, if there is one of that name.
async fn count(
    pass: &mut Pass<'_>,
    name: Option<&str>,
    uid: Option<String>,
    change: isize,
) -> Result<Option<MachineSet>> {
    let Some(index) = pass.sets.iter().position(|set| set.metadata.name.as_deref() == name) else {
        return Ok(None);
    };
    let set = &pass.sets[index];
    if set.annotations().get(LAST_COUNTED) != uid.as_ref() {
        let replicas = set.spec.replicas.saturating_add_signed(change);
        let patch = json!({"metadata": {"annotations": {LAST_COUNTED: uid}}, "spec": {"replicas": replicas}});
        pass.sets[index] = pass.patch_unchanged(set, patch).await?;
    }
    Ok(Some(pass.sets[index].clone()))
}
