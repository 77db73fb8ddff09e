//! Calls one of the release's CNI plugins. Failures are worded as a runtime words them, so that the
//! analyser finds the plugin's name in the same place.

use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use garboard_api::Layout;
use garboard_secondary_network::Plugin;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sandbox {
    pub id: String,
    /// Its network namespace. Empty once that is gone, as after a reboot.
    pub netns: String,
}

#[derive(Clone, Copy)]
pub enum Verb {
    Add,
    Del,
}

/// A plugin ran, and answered with an error.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{msg}{}", .details.as_ref().map(|details| format!("; {details}")).unwrap_or_default())]
pub struct Declined {
    msg: String,
    details: Option<String>,
}

/// Returns the plugin's result, which is null for a DEL.
pub async fn call(
    layout: &Layout,
    verb: Verb,
    plugin: &Plugin,
    sandbox: &Sandbox,
    interface: &str,
) -> Result<Value> {
    let (plugins, name) = (layout.programs.join("cni"), plugin.kind.program());
    let (variable, word) = match verb {
        Verb::Add => ("ADD", "add"),
        Verb::Del => ("DEL", "delete"),
    };
    let mut command = Command::new(plugins.join(name));
    command
        .env("CNI_COMMAND", variable)
        .env("CNI_CONTAINERID", &sandbox.id)
        .env("CNI_NETNS", &sandbox.netns)
        .env("CNI_IFNAME", interface)
        .env("CNI_PATH", &plugins)
        .env_remove("CNI_ARGS");
    let answer = async {
        let is_there = plugins.join(name).exists();
        ensure!(is_there, "failed to find plugin {name:?} in path [{}]", plugins.display());
        let output = tokio::time::timeout(PATIENCE, run(command, plugin)).await;
        answer(&output.with_context(|| format!("no answer in {PATIENCE:?}"))??)
    };
    answer.await.with_context(|| format!("plugin type={name:?} failed ({word})"))
}

async fn run(mut command: Command, plugin: &Plugin) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A plugin that exits without reading says why in its status.
        let _ = stdin.write_all(&serde_json::to_vec(&plugin.config)?).await;
    }
    Ok(child.wait_with_output().await?)
}

fn answer(Output { status, stdout, stderr }: &Output) -> Result<Value> {
    if status.success() && stdout.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    if status.success() {
        return serde_json::from_slice(stdout).context("its result is not JSON");
    }
    if let Ok(declined) = serde_json::from_slice::<Declined>(stdout) {
        return Err(declined.into());
    }
    match String::from_utf8_lossy(&[&stdout[..], &stderr[..]].concat()).trim() {
        "" => bail!("netplugin failed with no error message: {status}"),
        words => bail!("netplugin failed: {words:?}"),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    #[test]
    fn a_refusal_is_told_from_a_crash() {
        let failure = |status, stdout: &str, stderr: &str| {
            let status = ExitStatus::from_raw(status);
            answer(&Output { status, stdout: stdout.into(), stderr: stderr.into() }).unwrap_err()
        };
        let declined = failure(256, r#"{"code": 999, "msg": "no link", "details": "eth9"}"#, "");
        assert!(declined.is::<Declined>());
        assert_eq!(declined.to_string(), "no link; eth9");
        assert_eq!(
            failure(512, "", "panic: nil\n").to_string(),
            r#"netplugin failed: "panic: nil""#
        );
        assert_eq!(
            failure(11, "", "").to_string(),
            "netplugin failed with no error message: signal: 11 (SIGSEGV)"
        );
    }
}
