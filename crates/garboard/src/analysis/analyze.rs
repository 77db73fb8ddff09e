//! `garboard analyze`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use garboard_diagnose::{Input, Options, WorkloadFilter};
use garboard_report::{anonymize, digest, html, junit, markdown};

use super::history::Database;
use super::reading::{analyze, input, install_files, refuse_newer_bundle, rereadable};
use super::rule_folders::RuleFolders;
use super::terminal::{print, render};
use crate::globals::Globals;

#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, folders or archives; - for standard input [default: the install directory's log and newest log bundle]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A file to analyse, relative to --dir; may be repeated
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Diagnose the live cluster that this kubeconfig leads to, without changing it
    #[cfg(feature = "installer")]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "file"])]
    kubeconfig: Option<PathBuf>,
    /// The form of the report
    #[arg(long, short, value_enum, default_value = "text", ignore_case = true)]
    output: Output,
    /// Show every finding, every cited line in full, and the timeline
    #[arg(long)]
    all: bool,
    /// List only the unwell workloads of this namespace; may be repeated
    #[arg(long, short, value_name = "NAME")]
    namespace: Vec<String>,
    /// List only the unwell workloads with a pod on this node; may be repeated
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// A good run to compare with: what it also printed is noise; may be repeated
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Replace hosts, domains, addresses, users and cloud ids, each by the same alias throughout
    #[arg(long, alias = "anonymise")]
    anonymize: bool,
    /// Anonymize, and also replace the words in this file, which has one on each line
    #[arg(long, alias = "anonymise-words", value_name = "FILE")]
    anonymize_words: Option<PathBuf>,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    rules: RuleFolders,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Html,
    #[value(alias = "md")]
    Markdown,
    Junit,
    /// An extract of under 16 kB, for a ticket or a chat
    Digest,
}

pub fn run(arguments: &Arguments, globals: &Globals) -> Result<()> {
    let words = arguments.anonymize_words.as_deref().map(words_in).transpose()?;
    let inputs = inputs(arguments, globals.dir.as_deref())?;
    let baselines = arguments.baseline.iter().cloned().map(input).collect::<Result<Vec<_>>>()?;
    let detailed = matches!(arguments.output, Output::Html | Output::Digest);
    let inputs =
        if detailed { inputs.into_iter().map(rereadable).collect::<Result<_>>()? } else { inputs };
    let workloads = WorkloadFilter { namespaces: &arguments.namespace, nodes: &arguments.node };
    let options = Options { baselines: &baselines, detailed, workloads };
    let analyzer = arguments.rules.analyzer()?;
    let mut diagnosis = analyze(&analyzer, &inputs, options);
    #[cfg(feature = "installer")]
    if diagnosis.verdict == garboard_diagnose::Verdict::Healthy
        && arguments.paths.is_empty()
        && arguments.file.is_empty()
        && arguments.kubeconfig.is_none()
        && let Some(present) =
            crate::runtime::block_on(super::live::of_directory(globals.dir.as_deref()))??
    {
        diagnosis = analyze(&analyzer, &present, options);
    }
    refuse_newer_bundle(&diagnosis)?;
    diagnosis.history = arguments.database.precedent(&diagnosis);
    if arguments.anonymize || words.is_some() {
        diagnosis = anonymize(&diagnosis, &words.unwrap_or_default())?;
    }
    print(&match arguments.output {
        Output::Html => html::render(&diagnosis),
        Output::Markdown => markdown::render(&diagnosis, arguments.all),
        Output::Digest => digest::render(&diagnosis),
        Output::Junit => junit::render(&diagnosis),
        Output::Json => serde_json::to_string_pretty(&diagnosis)? + "\n",
        Output::Text => render(&diagnosis, io::stdout().is_terminal(), arguments.all),
    })
}

fn words_in(file: &Path) -> Result<Vec<String>> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    // A list in UTF-16 would match nothing, and the report would pass for anonymous.
    if text.contains('\0') {
        bail!("{} is not UTF-8 text", file.display());
    }
    Ok(text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::to_owned).collect())
}

fn inputs(arguments: &Arguments, dir: Option<&Path>) -> Result<Vec<Input>> {
    #[cfg(feature = "installer")]
    if let Some(kubeconfig) = &arguments.kubeconfig {
        return crate::runtime::block_on(super::live::named(kubeconfig))?;
    }
    let is_stdin = |path: &Path| path == Path::new("-");
    let in_dir = |file: &PathBuf| {
        dir.filter(|_| !is_stdin(file)).map_or_else(|| file.clone(), |dir| dir.join(file))
    };
    let mut paths: Vec<_> =
        arguments.paths.iter().cloned().chain(arguments.file.iter().map(in_dir)).collect();
    if paths.is_empty() || (dir.is_some() && arguments.file.is_empty()) {
        let dir = dir.unwrap_or(Path::new("."));
        paths.extend(install_files(dir).with_context(|| format!("cannot read {}", dir.display()))?);
        if paths.is_empty() {
            bail!(
                "{} has no installer log or log bundle; name a file or folder, or - for standard input",
                dir.display()
            );
        }
    }
    paths.into_iter().map(input).collect()
}
