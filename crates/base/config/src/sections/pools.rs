//! `controlPlane`, `compute` and `mastersSchedulable`: how many hosts of each kind, and which of them take pods.

use super::hosts::ListedHost;
use super::labels;
use super::platform::{self, Chosen};
use crate::field::{Field, Section};
use crate::{Platform, Role, WorkerPool};

const KEYS: &[&str] =
    &["name", "replicas", "architecture", "hyperthreading", "platform", "fencing", "diskSetup"];
const MASTER: &str = "master";

#[derive(Clone, Copy)]
pub struct Replicas {
    pub control_plane: u32,
    pub workers: u32,
}

pub struct Pools<'a> {
    pub replicas: Replicas,
    pub workers: Vec<WorkerPool>,
    pub masters_schedulable: bool,
    /// Each pool's name, with its settings for the platform's machines.
    pub machines: Vec<(String, Option<Field<'a>>)>,
}

/// A number of hosts, and the place that gives it.
type Count<'a> = (u32, Field<'a>);

pub fn read<'a>(top: &Section<'a>, chosen: Option<&Chosen<'a>>) -> Option<Pools<'a>> {
    let master = top.read("controlPlane", |field| field.section(KEYS));
    let control_plane = master.as_ref().map_or(Some(None), control_plane);
    let own_machines = |field: Option<&Field<'a>>| machine_settings(field?, chosen);
    let mut machines =
        vec![(MASTER.to_owned(), own_machines(master.as_ref().and_then(|it| it.get("platform"))))];
    let control_plane =
        control_plane.and_then(|given| settle(given, MASTER, chosen)).and_then(check_quorum);
    let written = top.read_or("compute", vec![Written::default()], compute)?;
    machines.extend(
        written.iter().map(|it| (it.pool.name.clone(), own_machines(it.platform.as_ref()))),
    );
    check_listed_pools(chosen?, &written);
    let settled: Vec<_> = written.into_iter().map(|pool| pool.settle(chosen?)).collect();
    let (mut workers, places): (Vec<_>, Vec<_>) =
        settled.into_iter().collect::<Option<Vec<_>>>()?.into_iter().unzip();
    let total = workers.iter().map(|pool| pool.replicas).sum();
    let is_local = matches!(chosen?.platform, Platform::Local(_));
    if total == 0 && is_local {
        return places[0].refuse(
            "on the local platform only workers run pods, so at least one is needed",
            "write 1 or more",
        );
    }
    let masters_schedulable =
        top.read_or("mastersSchedulable", false, |field| match field.boolean()? {
            true if is_local => {
                field.refuse("on the local platform only workers run pods", "remove it")
            }
            false if total == 0 => field
                .refuse("with no worker, nothing could run a pod", "add a worker, or remove this"),
            is_on => Some(is_on),
        })?;
    if total > 0
        && !masters_schedulable
        && !workers.iter().any(|pool| pool.replicas > 0 && pool.takes_any_pod())
    {
        return top.get("compute")?.refuse(
            "every worker is tainted, so the router could run nowhere",
            "leave one pool with hosts untainted",
        );
    }
    if matches!(&workers[..], [only] if only.labels.is_empty() && only.taints.is_empty()) {
        workers.clear();
    }
    Some(Pools {
        replicas: Replicas { control_plane: control_plane?, workers: total },
        workers,
        masters_schedulable,
        machines,
    })
}

fn control_plane<'a>(pool: &Section<'a>) -> Option<Option<Count<'a>>> {
    if let Some(name) = pool.get("name").filter(|name| name.text().is_some_and(|it| it != MASTER)) {
        name.invalid::<()>("is not this pool's name", "write master");
    }
    replicas(pool)
}

/// A pool of `compute`, before its hosts are known.
struct Written<'a> {
    pool: WorkerPool,
    count: Option<Count<'a>>,
    name_field: Option<Field<'a>>,
    platform: Option<Field<'a>>,
}

impl Default for Written<'_> {
    fn default() -> Self {
        let pool = WorkerPool { name: WorkerPool::DEFAULT.into(), ..WorkerPool::default() };
        Self { pool, count: None, name_field: None, platform: None }
    }
}

impl<'a> Written<'a> {
    fn read(field: &Field<'a>) -> Option<Self> {
        let section = field.section(&[KEYS, &["labels", "taints"]].concat())?;
        let name = section.read_or("name", WorkerPool::DEFAULT.into(), |field| {
            match field.dns_name(40)? {
                name if [MASTER, "control-plane"].contains(&name.as_str())
                    || name.contains('.') =>
                {
                    field.invalid(
                        "is not a name for a pool of workers",
                        "write worker, or a word such as infra",
                    )
                }
                name => Some(name),
            }
        });
        let labels = section.read("labels", labels::labels).unwrap_or_default();
        let taints = section.read("taints", labels::taints).unwrap_or_default();
        let count = replicas(&section)?;
        let pool = WorkerPool { name: name?, labels, taints, ..WorkerPool::default() };
        let [name_field, platform] = ["name", "platform"].map(|key| section.get(key).cloned());
        Some(Self { pool, count, name_field, platform })
    }

    /// Returns the place that gives its size, too.
    fn settle(self, chosen: &Chosen<'a>) -> Option<(WorkerPool, Field<'a>)> {
        let name = &self.pool.name;
        let makes_hosts = !matches!(chosen.platform, Platform::None(_));
        if *name != WorkerPool::DEFAULT && !makes_hosts && chosen.hosts.is_empty() {
            return self.name_field?.refuse(
                "with no host list, Garboard cannot tell which hosts are in this pool",
                "list platform.none.hosts, and give each its pool",
            );
        }
        let (replicas, place) = settle(self.count, name, Some(chosen))?;
        let hosts = match makes_hosts {
            true => (0..replicas).map(|n| format!("{name}-{n}")).collect(),
            false => listed_in(chosen, name).map(|listed| listed.host.name.clone()).collect(),
        };
        Some((WorkerPool { replicas, hosts, ..self.pool }, place))
    }
}

fn compute<'a>(field: &Field<'a>) -> Option<Vec<Written<'a>>> {
    let mut names = Vec::new();
    let pools = field.each(|item| {
        let written = Written::read(item)?;
        if names.contains(&written.pool.name) {
            return item.refuse(
                format!("there is a pool named {} already", written.pool.name),
                "give each pool its own name",
            );
        }
        names.push(written.pool.name.clone());
        Some(written)
    })?;
    if !names.iter().any(|name| name == WorkerPool::DEFAULT) {
        return field.refuse("no pool is named worker", "name one worker; it may have 0 replicas");
    }
    Some(pools)
}

fn check_listed_pools(chosen: &Chosen, pools: &[Written]) {
    for listed in &chosen.hosts {
        match &listed.pool {
            Some((_, field)) if listed.host.role == Role::Master => {
                field.error("only workers have pools", "remove it")
            }
            Some((name, field)) if pools.iter().all(|written| written.pool.name != *name) => {
                field.invalid::<()>(
                    "is not a pool of compute",
                    "add a pool of that name to compute",
                );
            }
            _ => {}
        }
    }
}

fn listed_in<'c, 'a>(
    chosen: &'c Chosen<'a>,
    pool: &'c str,
) -> impl Iterator<Item = &'c ListedHost<'a>> {
    chosen.hosts.iter().filter(move |listed| match (listed.host.role, &listed.pool) {
        (Role::Master, _) => pool == MASTER,
        (Role::Worker, Some((name, _))) => pool == *name,
        (Role::Worker, None) => pool == WorkerPool::DEFAULT,
    })
}

/// The pool's replicas, if it gives them.
fn replicas<'a>(pool: &Section<'a>) -> Option<Option<Count<'a>>> {
    for (key, field) in pool.fields().iter().filter(|(_, field)| !field.is_empty()) {
        match *key {
            "architecture" if field.text().is_some_and(|name| !matches!(name, "amd64" | "x86_64")) => {
                field.invalid::<()>("is not supported: Garboard runs on amd64 only", "use amd64 hosts, and write amd64");
            }
            "hyperthreading" if field.choice(&["Enabled", "Disabled"]) == Some("Disabled") => field.error(
                "Garboard does not turn hyperthreading off",
                "remove this, and turn it off in the hosts' firmware or with the kernel argument nosmt",
            ),
            "fencing" => field.error("fencing is not supported", "remove it, and use 1 or 3 control-plane hosts"),
            "diskSetup" => field.error("Garboard does not partition disks", "remove it, and mount the disks beforehand"),
            _ => {}
        }
    }
    pool.read_or("replicas", None, |field| Some(Some((field.number(0..=5000)?, field.clone()))))
}

/// A pool's settings for the chosen platform. Those for any other are reported.
fn machine_settings<'a>(field: &Field<'a>, chosen: Option<&Chosen>) -> Option<Field<'a>> {
    let (section, mut found) = (field.section(platform::NAMES)?, None);
    let cloud = chosen.filter(|chosen| chosen.platform.is_cloud()).map(|chosen| chosen.name);
    for (name, settings) in section.fields().iter().filter(|(_, field)| !field.is_empty()) {
        match *name {
            _ if cloud == Some(name) => found = Some(settings.clone()),
            "local" => settings
                .error("machines are not sized here", "set platform.local.worker at the top level"),
            _ => {
                settings.warn(format!("this is ignored: the cluster is not on {name}"), "remove it")
            }
        }
    }
    found
}

/// Fills in the platform's default, and holds what is given against the host list.
fn settle<'a>(
    given: Option<Count<'a>>,
    pool: &str,
    chosen: Option<&Chosen<'a>>,
) -> Option<Count<'a>> {
    let Some(chosen) = chosen else { return given };
    if chosen.hosts.is_empty() {
        let default = if matches!(chosen.platform, Platform::Local(_)) { 1 } else { 3 };
        return given.or_else(|| Some((default, chosen.field.clone())));
    }
    let listed = listed_in(chosen, pool).count() as u32;
    let kind = if [MASTER, WorkerPool::DEFAULT].contains(&pool) { "role" } else { "pool" };
    match given {
        Some((count, field)) if count != listed => field.refuse(
            format!(
                "this asks for {count}, but platform.none.hosts lists {listed} with the {kind} {pool}"
            ),
            "make them agree, or leave replicas out",
        ),
        _ => Some((listed, chosen.field.clone())),
    }
}

fn check_quorum((count, field): Count) -> Option<u32> {
    let why = match count {
        1 | 3 | 5 => return Some(count),
        0 => "a cluster needs a control-plane host".to_owned(),
        2 | 4 => format!(
            "etcd needs a majority, so {count} control-plane hosts survive no more failures than {}, and have one more host to fail",
            count - 1
        ),
        _ => format!(
            "{count} control-plane hosts are too many: each further etcd member slows every write"
        ),
    };
    field.refuse(why, "have 1, 3 or 5 hosts with the role master")
}
