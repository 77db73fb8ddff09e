//! The analysis commands.

mod analyze;
mod console;
mod history;
#[cfg(feature = "installer")]
mod live;
#[cfg(feature = "mcp")]
mod mcp;
mod reading;
mod rule_folders;
mod rules;
mod terminal;

use std::process::ExitCode;

use garboard_diagnose::printable;

use crate::globals::Globals;

#[cfg(feature = "installer")]
pub use terminal::render;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Name the root cause of a failed install
    #[command(alias = "analyse")]
    Analyze(analyze::Arguments),
    /// Open a must-gather, a log bundle or an install directory in a browser
    Console(console::Arguments),
    /// Keep analysed runs, and find those with the same fault
    History(history::Arguments),
    /// Serve logs and their diagnosis to an assistant, over the Model Context Protocol on standard input and output
    #[cfg(feature = "mcp")]
    Mcp(mcp::Arguments),
    /// List the analyser's rules, or explain one
    Rules(rules::Arguments),
}

pub fn run(command: Command, globals: &Globals) -> ExitCode {
    let outcome = match command {
        Command::Analyze(arguments) => analyze::run(&arguments, globals),
        Command::Console(arguments) => console::run(&arguments, globals),
        Command::History(arguments) => history::run(&arguments),
        #[cfg(feature = "mcp")]
        Command::Mcp(arguments) => mcp::run(arguments),
        Command::Rules(arguments) => rules::run(&arguments),
    };
    outcome.map_or_else(fail, |()| ExitCode::SUCCESS)
}

fn fail(error: anyhow::Error) -> ExitCode {
    let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
    eprintln!("error: {}", lines.join("\n"));
    ExitCode::FAILURE
}
