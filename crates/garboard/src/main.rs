//! The `garboard` command: arguments and printing only.

mod analysis;
mod globals;
mod help;
#[cfg(feature = "installer")]
mod installer;
mod runtime;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::globals::Globals;

/// Installs Kubernetes clusters, and says why an install failed
#[derive(Parser)]
#[command(name = "garboard", version)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
enum Command {
    #[cfg(feature = "installer")]
    #[command(flatten)]
    Installer(installer::Command),
    #[command(flatten)]
    Analysis(analysis::Command),
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
    /// Write a manual page for each command, for the packages
    #[command(hide = true)]
    ManualPages { directory: PathBuf },
}

fn main() -> ExitCode {
    let matches = help::hide_unused_flags(Cli::command()).try_get_matches();
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // openshift-install exits 1 on a usage error, where clap would exit 2.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match cli.command {
        #[cfg(feature = "installer")]
        Command::Installer(command) => installer::run(command, &cli.globals),
        Command::Analysis(command) => analysis::run(command, &cli.globals),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "garboard", &mut script);
            let _ = std::io::Write::write_all(&mut std::io::stdout(), &script);
            ExitCode::SUCCESS
        }
        Command::ManualPages { directory } => {
            let commands = help::hide_unused_flags(Cli::command().disable_help_subcommand(true));
            if let Err(error) = clap_mangen::generate_to(commands, &directory) {
                eprintln!("Cannot write to {}: {error}", directory.display());
                return ExitCode::FAILURE;
            }
            ExitCode::SUCCESS
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(feature = "installer")]
    fn help_leaves_out_a_flag_that_is_still_taken() {
        let parse = |line: &str| {
            help::hide_unused_flags(Cli::command()).try_get_matches_from(line.split(' '))
        };
        let help = |line| parse(line).unwrap_err().to_string();
        assert!(help("garboard create cluster --help").contains("--timeout"));
        assert!(!help("garboard create manifests --help").contains("--timeout"));
        assert!(parse("garboard create manifests --timeout 1m").is_ok());
    }

    #[test]
    fn every_command_is_well_formed() {
        Cli::command().debug_assert();
    }
}
