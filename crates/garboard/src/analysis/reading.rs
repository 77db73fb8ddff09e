//! From paths to a diagnosis, for every command that needs one.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use garboard_diagnose::{Analyzer, Diagnosis, Input, Options, printable};
use indicatif::{HumanBytes, ProgressBar};

/// Work that is over sooner shows no progress.
const QUIET_START: Duration = Duration::from_secs(1);

pub fn refuse_newer_bundle(diagnosis: &Diagnosis) -> Result<()> {
    match diagnosis.warnings.iter().find(|warning| warning.is_newer_bundle()) {
        Some(newer) => bail!("{} was written by a newer Garboard: upgrade to read it", newer.file),
        None => Ok(()),
    }
}

pub fn input(path: PathBuf) -> Result<Input> {
    if path == Path::new("-") {
        return Ok(Input::StandardInput);
    }
    // Opening a pipe to test it would use it up.
    let readable = fs::metadata(&path)
        .and_then(|about| if about.is_file() { fs::File::open(&path).map(drop) } else { Ok(()) });
    readable.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Input::Path(path))
}

/// A pipe can be read only once, so its content is kept in memory.
pub fn rereadable(input: Input) -> Result<Input> {
    let mut bytes = Vec::new();
    let (name, outcome) = match input {
        Input::StandardInput => ("standard input".to_owned(), io::stdin().read_to_end(&mut bytes)),
        Input::Path(path) if !path.is_file() && !path.is_dir() => (
            path.display().to_string(),
            fs::File::open(&path).and_then(|mut pipe| pipe.read_to_end(&mut bytes)),
        ),
        _ => return Ok(input),
    };
    outcome.with_context(|| format!("cannot read {name}"))?;
    Ok(Input::Bytes { name, bytes })
}

pub fn analyze(analyzer: &Analyzer, inputs: &[Input], options: Options) -> Diagnosis {
    // It draws only on a terminal.
    let (spinner, start) = (ProgressBar::new_spinner(), Instant::now());
    let diagnosis = analyzer.analyze_with(inputs, options, |bytes, file| {
        if start.elapsed() > QUIET_START {
            spinner.set_message(format!(
                "{} read: {}",
                HumanBytes(bytes),
                printable(file.rsplit('/').next().unwrap_or(file))
            ));
        }
    });
    spinner.finish_and_clear();
    diagnosis
}

/// The installer's log, the newest bundle (older ones are of earlier attempts), and the config for the number of nodes.
pub fn install_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names: Vec<_> =
        fs::read_dir(dir)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    names.sort();
    let newest = |prefix: &str| names.iter().rfind(|name| name.starts_with(prefix));
    let logs = names.iter().filter(|name| {
        name.starts_with('.') && name.contains("_install") && name.ends_with(".log")
    });
    let mut found: Vec<_> = logs
        .chain(["log-bundle-", "agent-gather", "must-gather"].into_iter().filter_map(newest))
        .collect();
    if !found.is_empty() {
        found.extend(names.iter().find(|name| *name == "install-config.yaml"));
    }
    Ok(found.into_iter().map(|name| dir.join(name)).collect())
}
