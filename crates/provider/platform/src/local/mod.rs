//! `platform: local`: a whole cluster on this machine.
//!
//! Two processes outlive the installer. The [`gateway`] stays in the machine's network and
//! publishes loopback ports. Its child, the [`network`], has network, mount and process
//! namespaces of its own, and runs the DNS server, the load balancer and the hosts. When it
//! ends, the kernel ends all of them and frees the namespaces, so nothing can be left behind.

pub mod gateway;
mod guest;
pub(crate) mod machines;
pub mod network;
mod plan;
mod settings;
mod socket;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use garboard_agent::service::host_data;
use garboard_api::{HostBundle, Member, Software};
use garboard_assets::{Endpoints, InstallDir, Record, Retiring};
use garboard_config::LocalPlatform;
use garboard_release::guest::{Accelerator, move_overlay, overlay_fits};
use garboard_release::{Parts, Release};
use garboard_sys::net::Dialer;
use garboard_sys::{command, files};

use self::gateway::control::{self, Stop};
use self::plan::{Plan, Site};
use self::socket::{Request, Socket};
use crate::platform::require_programs;
use crate::{AgentPayload, Platform, Progress, Provisioned};

pub use socket::dial_standard_streams;

pub(crate) struct Local {
    site: Site,
    record: Record,
    settings: LocalPlatform,
}

impl Local {
    pub(crate) fn new(dir: &InstallDir, record: &Record, settings: &LocalPlatform) -> Self {
        Self { site: Site(dir.local_site()), record: record.clone(), settings: settings.clone() }
    }

    fn socket(&self) -> Socket {
        Socket::network(&self.site)
    }

    fn adopt_this_program(&self) -> Result<()> {
        let draft = self.site.agent().with_extension("new");
        files::remove(&draft)?;
        AgentPayload::of_this_program()?.write_directory(&draft)?;
        files::swap_in(&draft, &self.site.agent())
    }

    /// The directory of the release that the hosts are to run from. That moves to `release`
    /// while they are off, so running hosts keep theirs for as long as it is whole.
    async fn settle_release(&self, earlier: &Plan, release: &Release) -> Result<PathBuf> {
        if earlier.release == release.dir() {
            return Ok(earlier.release.clone());
        }
        if control::is_running(&self.site)? {
            if let Ok(in_use) = Release::open(&earlier.release)
                && self.runs_release(&in_use).await?
            {
                return Ok(earlier.release.clone());
            }
            control::stop(&self.site, Stop::InOrder).await?;
        }
        for disk in self.worker_disks() {
            move_overlay(&disk, &release.guest().disk)?;
        }
        Ok(release.dir().into())
    }

    fn worker_disks(&self) -> Vec<PathBuf> {
        let disks = self.site.hosts().into_iter().map(|dir| dir.join(guest::DISK));
        disks.filter(|disk| disk.exists()).collect()
    }

    async fn prepare_host(
        &self,
        bundle: &HostBundle,
        plan: &Plan,
        release: &Release,
    ) -> Result<bool> {
        let host = &bundle.config.host;
        if !host.is_master() {
            return guest::prepare(&self.site, bundle, plan, release).await;
        }
        let path = self.site.layout(&host.name).bundle();
        let is_new = !path.exists();
        if is_new {
            bundle.save(&path)?;
        }
        Ok(is_new)
    }
}

#[async_trait]
impl Platform for Local {
    async fn check_this_machine(&self) -> Result<()> {
        let mut programs = vec![
            ("qemu-system-x86_64", "qemu-system-x86"),
            ("qemu-img", "qemu-utils"),
            ("unshare", "util-linux"),
            ("nsenter", "util-linux"),
            ("mount", "mount"),
            ("ssh-keygen", "openssh-client"),
        ];
        programs.extend(self.settings.egress.then_some(("pasta", "passt")));
        require_programs(&programs)?;
        let needs_root = "run garboard as root, with sudo";
        if let Err(error) = command::run(gateway::in_new_namespaces().arg("true"), "").await {
            bail!(
                "this user may not make namespaces ({error:#}): allow unprivileged user namespaces, or {needs_root}"
            );
        }
        let tun = std::fs::File::options().read(true).write(true).open("/dev/net/tun");
        tun.map(drop).with_context(|| format!("cannot open /dev/net/tun: load the tun module and make it mode 0666, or {needs_root}"))
    }

    async fn hosts(&self) -> Result<Option<Vec<Member>>> {
        Ok(Plan::read(&self.site)?.map(|plan| plan.hosts.into_values().collect()))
    }

    fn release_parts(&self) -> Parts {
        Parts::ProgramsAndGuest
    }

    async fn runs_release(&self, release: &Release) -> Result<bool> {
        let base = release.guest().disk;
        if !base.exists() {
            return Ok(false);
        }
        for disk in self.worker_disks() {
            if !overlay_fits(&disk, &base)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn provision(
        &self,
        bundles: &[HostBundle],
        release: &Release,
        progress: Progress<'_>,
    ) -> Result<Provisioned> {
        let lock = self.site.lock_plan().await?;
        let earlier = Plan::read(&self.site)?;
        let mut bundles: Vec<_> = bundles.iter().collect();
        let accelerator =
            earlier.as_ref().map_or_else(Accelerator::detect, |plan| plan.accelerator);
        let mut plan = Plan::new(&self.record, &self.settings, release, accelerator);
        if let Some(earlier) = earlier {
            plan.release = self.settle_release(&earlier, release).await?;
            (plan.hosts, plan.default_cpus) = (earlier.hosts, earlier.default_cpus);
            plan.reserved = earlier.reserved;
            // The cluster may have removed a worker since this run made its plan.
            bundles.retain(|bundle| {
                let host = &bundle.config.host;
                plan.hosts.contains_key(&host.name) || !self.record.leaves_to_the_cluster(host)
            });
        }
        for host in bundles.iter().map(|bundle| &bundle.config.host) {
            let clashes = |it: &Member| it.address == host.address && it.name != host.name;
            if let Some(other) = plan.all_hosts().into_iter().find(clashes) {
                bail!(
                    "the cluster has just given {} to {}: run this again",
                    host.address,
                    other.name
                );
            }
        }
        plan.add_hosts(bundles.iter().map(|bundle| bundle.config.host.clone()));

        progress(format!("Preparing the hosts; workers run under {accelerator}"));
        AgentPayload::of_this_program()?.write_directory(&self.site.agent())?;
        guest::make_ssh_keys(&self.site).await?;
        let mut new_hosts = BTreeSet::new();
        for bundle in bundles {
            let name = &bundle.config.host.name;
            if self
                .prepare_host(bundle, &plan, release)
                .await
                .with_context(|| format!("cannot prepare {name}"))?
            {
                new_hosts.insert(name.clone());
            }
        }
        plan.save(&self.site)?;
        drop(lock);
        progress("Starting the cluster's network and hosts".into());
        let ports = control::start(&self.site).await?;
        self.socket().ask(&Request::Apply).await?;

        let loopback = |port| Some((std::net::Ipv4Addr::LOCALHOST, port).into());
        let api =
            vec![(self.record.config.name.clone(), format!("https://127.0.0.1:{}", ports.api))];
        Ok(Provisioned {
            new_hosts,
            endpoints: Endpoints {
                api,
                https: loopback(ports.https),
                http: loopback(ports.http),
                login: ports.login.map(|port| format!("127.0.0.1:{port}")),
                relay: None,
                spare_relay: None,
            },
        })
    }

    async fn replace_agent(&self, host: &Member) -> Result<()> {
        if host.is_master() {
            self.adopt_this_program()?;
            self.power_off(Some(host)).await?;
            return self.site.replan(|plan| _ = plan.switched_off.remove(&host.name)).await;
        }
        let agent = AgentPayload::of_this_program()?.archive()?;
        let ssh = guest::ssh(&self.site, host, &[AgentPayload::replacing_script(&agent)]);
        command::run(&mut ssh.into(), agent).await.map(drop)
    }

    async fn adopt(&self, _: &Software, _: &Release) -> Result<()> {
        self.adopt_this_program()
    }

    fn dialer(&self) -> Dialer {
        Arc::new(self.socket())
    }

    async fn shell(&self, host: &Member, command: &[String]) -> Result<Command> {
        let network = self.socket().owner().await?;
        if !host.is_master() {
            require_programs(&[("ssh", "openssh-client")])?;
            return Ok(guest::ssh(&self.site, host, command));
        }
        // Only its network is its own: the files are this machine's.
        let mut nsenter = Command::new("nsenter");
        nsenter.arg(format!("--target={network}")).arg("--mount");
        if !nix::unistd::geteuid().is_root() {
            nsenter.args(["--user", "--preserve-credentials"]);
        }
        let script =
            if command.is_empty() { "exec \"${SHELL:-sh}\"".into() } else { command.join(" ") };
        let programs = Release::open(Plan::load(&self.site)?.release)?.programs();
        nsenter.args([
            "sh",
            "-c",
            "cd \"$1\" && PATH=\"$2/bin:$PATH\" exec nsenter --net=netns sh -c \"$3\"",
            "sh",
        ]);
        nsenter.arg(self.site.host(&host.name)).arg(programs).arg(script);
        Ok(nsenter)
    }

    async fn run(&self, node: &Member, script: &str) -> Result<String> {
        let ssh = guest::ssh(&self.site, node, &[script.into()]);
        command::run(&mut ssh.into(), "").await
    }

    fn outside_logs(&self) -> Vec<(String, PathBuf)> {
        let own = ["gateway", "network", "dns", "load-balancer"].into_iter();
        let mut logs: Vec<_> = (own.chain(self.settings.egress.then_some("egress")))
            .map(|name| (format!("infrastructure/{name}.log"), self.site.log(name)))
            .collect();
        let hosts = Plan::read(&self.site).ok().flatten().map(|plan| plan.all_hosts());
        for Member { name, .. } in hosts.iter().flatten().filter(|member| !member.is_master()) {
            logs.push((format!("serial/{name}.log"), self.site.console(name)));
            logs.push((format!("infrastructure/qemu-{name}.log"), self.site.log(name)));
        }
        for Member { name, .. } in self.record.masters() {
            let files = std::fs::read_dir(self.site.host(name).join("logs"));
            for file in files.into_iter().flatten().flatten() {
                let log = file.file_name().to_string_lossy().into_owned();
                if log.ends_with(".log") {
                    logs.push((format!("control-plane/{name}/journals/{log}"), file.path()));
                }
            }
        }
        logs
    }

    async fn power_off(&self, host: Option<&Member>) -> Result<()> {
        match host {
            Some(host) => {
                self.site.replan(|plan| plan.switched_off.extend([host.name.clone()])).await
            }
            None => control::stop(&self.site, Stop::InOrder).await,
        }
    }

    fn is_stopped(&self, host: &Member) -> bool {
        let plan = Plan::read(&self.site).ok().flatten();
        plan.is_some_and(|plan| plan.switched_off.contains(&host.name))
    }

    fn is_switched_off(&self) -> Result<bool> {
        Ok(!control::is_running(&self.site)?)
    }

    async fn reset_control_plane(&self) -> Result<()> {
        let masters = self.record.masters().map(|master| master.name.clone());
        let masters: Vec<_> = masters.collect();
        self.site.replan(|plan| plan.switched_off.extend(masters.clone())).await?;
        for name in &masters {
            host_data::reset(&self.site.layout(name))?;
        }
        Ok(())
    }

    fn erases(&self, _path: &Path) -> bool {
        true
    }

    async fn remove(&self, host: &Retiring) -> Result<()> {
        self.site.remove_host(&host.member.name).await
    }

    async fn destroy(&self, _: Progress<'_>) -> Result<()> {
        control::stop(&self.site, Stop::AtOnce).await?;
        for host in self.site.hosts() {
            erase_host(&host)?;
        }
        files::remove_around_mounts(&self.site.0)
    }
}

fn erase_host(dir: &Path) -> Result<()> {
    host_data::erase(&plan::layout_in(dir))?;
    files::remove_around_mounts(dir)
}
