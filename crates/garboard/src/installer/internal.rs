//! The processes that Garboard starts itself. Their arguments are no part of its interface.

use std::io::Read;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use garboard_agent::service;
use garboard_api::Layout;
use garboard_platform::local;
use garboard_release_build::{Cache, Suite};

use crate::runtime::block_on;

#[derive(clap::Subcommand)]
pub enum Command {
    AddOnServer {
        #[arg(long)]
        config: PathBuf,
    },
    Agent,
    /// Answer one call of containerd's, as a CNI plugin
    Cni,
    Operators {
        #[arg(long)]
        config: PathBuf,
    },
    /// Unpack the programs from standard input
    Unpack,
    /// Start the agent as a service, with the bundle on standard input
    Install,
    /// Set up a host that has booted from an Ignition file
    FirstBoot,
    /// Put the agent in this directory in the place of the one that runs
    ReplaceAgent {
        draft: PathBuf,
    },
    Uninstall {
        cluster_id: String,
    },
    Reset {
        cluster_id: String,
    },
    Probe,
    /// Print the disk of a guest with nothing of Garboard's in it, for tests of `platform: none`
    BareGuest {
        #[arg(value_parser = ["bookworm", "trixie"])]
        suite: String,
    },
    /// Join standard input and output to an address in the cluster of this install directory
    Dial {
        dir: PathBuf,
        address: SocketAddr,
    },
    LocalGateway {
        site: PathBuf,
    },
    LocalNetwork {
        site: PathBuf,
    },
    LocalHost {
        site: PathBuf,
        name: String,
    },
    LocalDial {
        site: PathBuf,
        address: SocketAddr,
    },
}

pub fn run(command: Command) -> ExitCode {
    block_on(dispatch(command)).flatten().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

async fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::AddOnServer { config } => garboard_operators::serve_add_ons(&config).await?,
        Command::Agent => {
            garboard_agent::run(Layout::standard(), Layout::AGENT_PROGRAM.into()).await?
        }
        Command::Cni => return Ok(garboard_agent::firewall::plugin::main().await),
        Command::Operators { config } => {
            garboard_operators::run(&config, garboard_platform::provider).await?
        }
        Command::Unpack => drop(garboard_release::unpack_programs_archive(
            std::io::stdin().lock(),
            Path::new(Layout::PROGRAMS),
        )?),
        Command::Install => {
            let mut json = Vec::new();
            std::io::stdin().read_to_end(&mut json)?;
            let bundle = serde_json::from_slice(&json)
                .ok()
                .context("the host's bundle did not arrive whole")?;
            println!("{}", if service::install(&bundle).await? { "new" } else { "present" });
        }
        Command::FirstBoot => service::first_boot().await?,
        Command::ReplaceAgent { draft } => service::replace_agent(&draft).await?,
        Command::Uninstall { cluster_id } => service::uninstall(&cluster_id).await?,
        Command::Reset { cluster_id } => service::forget_control_plane(&cluster_id).await?,
        Command::BareGuest { suite } => {
            let suite = if suite == "bookworm" { Suite::Bookworm } else { Suite::Trixie };
            let guest = Cache::open_default()?.bare_guest(suite, &|_| {})?;
            println!("{}", guest.disk.display());
        }
        Command::Probe => return Ok(garboard_remote::probe::main()),
        Command::Dial { dir, address } => {
            garboard_platform::dial_standard_streams(&dir, address).await?
        }
        Command::LocalGateway { site } => local::gateway::run(&site).await?,
        Command::LocalNetwork { site } => local::network::run(&site).await?,
        Command::LocalHost { site, name } => local::network::run_host(&site, &name).await?,
        Command::LocalDial { site, address } => {
            local::dial_standard_streams(&site, address).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}
