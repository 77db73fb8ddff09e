//! `garboard console`.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use garboard_console::dead::Console;
use garboard_diagnose::{Input, Options};
use tokio::net::TcpListener;

use super::history::Database;
use super::reading::{analyze, input, install_files, refuse_newer_bundle, rereadable};
use super::rule_folders::RuleFolders;
use super::terminal::print;
use crate::globals::Globals;

const INSTALLER_LOG: &str = ".openshift_install.log";

#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, folders or archives; - for standard input [default: the install directory]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    rules: RuleFolders,
}

pub fn run(arguments: &Arguments, globals: &Globals) -> Result<()> {
    let mut paths = [globals.dir.as_slice(), &arguments.paths].concat();
    if paths.is_empty() {
        ensure!(
            Path::new(INSTALLER_LOG).is_file(),
            "this is no install directory; name a must-gather, a log bundle or a log"
        );
        paths.push(".".into());
    }
    let inputs = inputs(&paths)?;
    let analyzer = Arc::new(arguments.rules.analyzer()?);
    let console = Console::open(inputs.clone(), analyzer.clone())?;
    let mut diagnosis =
        analyze(&analyzer, &inputs, Options { detailed: true, ..Options::default() });
    refuse_newer_bundle(&diagnosis)?;
    diagnosis.history = arguments.database.precedent(&diagnosis);
    let history = arguments.database.path().ok().filter(|path| path.exists());
    let source = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(", ");

    crate::runtime::block_on(async {
        let port = arguments.port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        eprintln!("Open this link, which works once. Ctrl-C ends the console.");
        print(&format!("http://{}{}\n", listener.local_addr()?, console.link()))?;
        Ok(console.serve(listener, source, diagnosis, history).await?)
    })?
}

/// An install directory also holds keys and disks, and the bundles of earlier attempts.
fn inputs(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut files = Vec::new();
    for path in paths {
        if path.join(INSTALLER_LOG).is_file() && path.join("auth").is_dir() {
            files.extend(
                install_files(path).with_context(|| format!("cannot read {}", path.display()))?,
            );
        } else {
            files.push(path.clone());
        }
    }
    files.into_iter().map(|file| rereadable(input(file)?)).collect()
}
