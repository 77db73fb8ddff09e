//! What the installer tells a local cluster's processes, and where their files lie.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use garboard_api::{Layout, Member, nth_address};
use garboard_assets::Record;
use garboard_config::LocalPlatform;
use garboard_release::Release;
use garboard_release::guest::Accelerator;
use garboard_sys::files;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::socket::{Request, Socket};

pub const EGRESS_DEVICE: &str = "egress";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    version: u32,
    pub domain: String,
    pub network: Ipv4Net,
    pub settings: LocalPlatform,
    pub ssh_keys: Vec<String>,
    pub release: PathBuf,
    pub accelerator: Accelerator,
    pub hosts: BTreeMap<String, Member>,
    /// Each worker's processors where the config names none. They are settled when it is added,
    /// since a change would restart it.
    pub default_cpus: BTreeMap<String, u32>,
    pub switched_off: BTreeSet<String>,
    /// Workers that have an address, but no disk yet.
    #[serde(default)]
    pub reserved: BTreeMap<String, Member>,
}

impl Plan {
    pub fn new(
        record: &Record,
        settings: &LocalPlatform,
        release: &Release,
        accelerator: Accelerator,
    ) -> Self {
        Self {
            version: FORMAT_VERSION,
            domain: record.cluster.domain.clone(),
            network: record
                .cluster
                .networking
                .machine_networks
                .first()
                .copied()
                .unwrap_or_default(),
            settings: settings.clone(),
            ssh_keys: record.config.ssh_keys.clone(),
            release: release.dir().into(),
            accelerator,
            hosts: BTreeMap::new(),
            default_cpus: BTreeMap::new(),
            switched_off: BTreeSet::new(),
            reserved: BTreeMap::new(),
        }
    }

    pub fn add_hosts(&mut self, hosts: impl Iterator<Item = Member>) {
        self.hosts.extend(hosts.map(|host| (host.name.clone(), host)));
        self.default_cpus.retain(|name, _| self.hosts.contains_key(name));
        let workers = self.hosts.values().filter(|host| !host.is_master());
        let cpus = self.accelerator.default_cpus(workers.clone().count());
        for worker in workers {
            self.default_cpus.entry(worker.name.clone()).or_insert(cpus);
        }
    }

    /// Those that run, and those that are about to.
    pub fn all_hosts(&self) -> Vec<Member> {
        self.hosts.values().chain(self.reserved.values()).cloned().collect()
    }

    pub fn cpus_of(&self, worker: &str) -> u32 {
        self.settings.worker.cpus.or(self.default_cpus.get(worker).copied()).unwrap_or(1)
    }

    pub fn read(site: &Site) -> Result<Option<Self>> {
        files::read_versioned(&site.plan(), FORMAT_VERSION)
    }

    pub fn load(site: &Site) -> Result<Self> {
        Self::read(site)?.with_context(|| format!("{} does not exist", site.plan().display()))
    }

    pub fn save(&self, site: &Site) -> Result<()> {
        files::write_json(&site.plan(), self)
    }

    pub fn gateway(&self) -> Ipv4Addr {
        nth_address(self.network, 1)
    }

    /// The address of the DNS server and the load balancer.
    pub fn services(&self) -> Ipv4Addr {
        nth_address(self.network, 2)
    }

    pub fn with_prefix(&self, address: Ipv4Addr) -> String {
        format!("{address}/{}", self.network.prefix_len())
    }
}

pub fn mac_of(address: Ipv4Addr) -> String {
    let [a, b, c, d] = address.octets();
    format!("52:54:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}

pub fn layout_in(host_dir: &Path) -> Layout {
    Layout::under(host_dir, &host_dir.join("programs"))
}

/// A local cluster's directory.
#[derive(Clone)]
pub struct Site(pub PathBuf);

impl Site {
    pub fn plan(&self) -> PathBuf {
        self.0.join("plan.json")
    }

    /// Held from reading the plan to saving it, for the installer and the machine API both change it.
    pub async fn lock_plan(&self) -> Result<File> {
        std::fs::create_dir_all(&self.0)?;
        let file = File::create(self.0.join("plan.lock"))?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// Changes the plan, and has a running network follow it.
    pub async fn replan(&self, change: impl FnOnce(&mut Plan) + Send) -> Result<()> {
        if !self.plan().exists() {
            return Ok(());
        }
        let lock = self.lock_plan().await?;
        let mut plan = Plan::load(self)?;
        change(&mut plan);
        plan.save(self)?;
        drop(lock);
        if super::gateway::control::is_running(self)? {
            Socket::network(self).ask(&Request::Apply).await?;
        }
        Ok(())
    }

    /// Switches the host off, and erases it.
    pub async fn remove_host(&self, name: &str) -> Result<()> {
        self.replan(|plan| {
            plan.hosts.remove(name);
            plan.reserved.remove(name);
        })
        .await?;
        super::erase_host(&self.host(name))
    }

    /// The cluster's own copy of this program, which only `garboard upgrade` replaces.
    pub fn agent(&self) -> PathBuf {
        self.0.join("agent")
    }

    pub fn program(&self) -> PathBuf {
        self.agent().join("bin/garboard")
    }

    pub fn host(&self, name: &str) -> PathBuf {
        self.0.join("hosts").join(name)
    }

    /// Every host's directory, whether or not the plan lists it.
    pub fn hosts(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.0.join("hosts")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect()
    }

    pub fn layout(&self, host: &str) -> Layout {
        layout_in(&self.host(host))
    }

    pub fn console(&self, host: &str) -> PathBuf {
        self.host(host).join("console.log")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.logs().join(format!("{name}.log"))
    }
}
