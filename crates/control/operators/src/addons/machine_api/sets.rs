//! Keeps each MachineSet at its size.

use anyhow::Result;
use garboard_pki::random_bytes;
use garboard_provider::INTERRUPTIBLE;
use kube::{Resource, ResourceExt};

use super::machines::refusal_to_delete;
use super::objects::{
    DELETE_FIRST, DeletePolicy, FINALIZER, Machine, MachineSet, MachineSetStatus, POOL, SET,
};
use super::pass::Pass;
use crate::framework::Warning;

/// More are made in the next look.
const MOST_AT_ONCE: usize = 20;

pub fn new_machine(set: &MachineSet, name: &str) -> Machine {
    let mut machine = Machine::new(name, set.spec.template.spec.clone());
    let own = [(SET.into(), set.name_any()), (POOL.into(), set.pool().into())];
    machine.labels_mut().extend(set.spec.template.metadata.labels.clone().into_iter().chain(own));
    machine.owner_references_mut().extend(set.controller_owner_ref(&()));
    machine.finalizers_mut().push(FINALIZER.into());
    machine
}

/// Says why the set is not the size that it is meant to be, if that takes the user.
pub async fn scale(pass: &Pass<'_>, set: &MachineSet) -> Result<Option<Warning>> {
    if set.metadata.deletion_timestamp.is_some() {
        return Ok(None);
    }
    let machines = pass.machines_of(set);
    let obstacle = if !set.spec.selector.matches(&set.spec.template.metadata.labels) {
        Some("the selector does not match the template's labels".to_owned())
    } else if machines.len() > set.spec.replicas {
        shrink(pass, set, machines.clone()).await?
    } else {
        for _ in (machines.len()..set.spec.replicas).take(MOST_AT_ONCE) {
            pass.create(&new_machine(set, &new_name(set.pool())?)).await?;
        }
        None
    };
    // The provider has taken it back, as it said it might, so no health check need say that it is dead.
    for machine in
        machines.iter().filter(|it| it.is_lost() && it.labels().contains_key(INTERRUPTIBLE))
    {
        pass.delete(*machine).await?;
    }
    let ready = machines.iter().filter(|machine| pass.is_ready(machine)).count();
    let status = MachineSetStatus {
        replicas: machines.len(),
        ready_replicas: ready,
        available_replicas: ready,
        observed_generation: set.metadata.generation,
        error_message: obstacle.clone(),
    };
    if set.status.as_ref() != Some(&status) {
        pass.set_status(set, &status).await?;
    }
    Ok(obstacle.map(|why| Warning::new(set, "CannotScale", why)))
}

/// A host is named after its pool.
fn new_name(pool: &str) -> Result<String> {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let letters =
        random_bytes::<5>()?.map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
    Ok(format!("{pool}-{}", String::from_iter(letters)))
}

/// A deletion cannot be taken back, so a machine with volumes is not even chosen.
async fn shrink(
    pass: &Pass<'_>,
    set: &MachineSet,
    mut machines: Vec<&Machine>,
) -> Result<Option<String>> {
    let (mut excess, mut refusal) = (machines.len() - set.spec.replicas, None);
    machines.sort_by_key(|machine| machine.creation_timestamp());
    if set.spec.delete_policy != Some(DeletePolicy::Oldest) {
        machines.reverse();
    }
    machines.sort_by_key(|machine| (!machine.is_marked(DELETE_FIRST), pass.is_ready(machine)));
    for machine in machines {
        match refusal_to_delete(pass, machine, &pass.volumes_on(machine).await?) {
            Some(why) => refusal = refusal.or(Some(why)),
            None => {
                pass.delete(machine).await?;
                excess -= 1;
            }
        }
        if excess == 0 {
            return Ok(None);
        }
    }
    Ok(refusal)
}
