//! The commands whose result is a report on standard output.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use garboard_config::Severity;
use garboard_install::FailureKind;
use garboard_install::create::Finding;
use garboard_install::status::Status;
use garboard_release_build::Recipe;
use serde_json::{Value, json};

use super::arguments::Format;
use super::display::printable;

pub fn version(format: Format) -> ExitCode {
    let (version, kubernetes) = (garboard_api::VERSION, Recipe::newest().kubernetes);
    let text = vec![
        format!("garboard {version}"),
        format!("kubernetes {kubernetes}"),
        "release architecture amd64".into(),
    ];
    print(
        format,
        &json!({"version": version, "kubernetes": kubernetes, "architecture": "amd64"}),
        &text,
    );
    ExitCode::SUCCESS
}

pub fn validate(file: &Path, format: Format) -> ExitCode {
    let invalid = ExitCode::from(FailureKind::InstallConfig.exit_code());
    let outcome = match garboard_install::read_config_file(file) {
        Ok(outcome) => outcome,
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            return invalid;
        }
    };
    let valid = outcome.config.is_some();
    let mut text: Vec<_> = outcome
        .problems
        .iter()
        .map(|problem| format!("{}: {problem}", severity(problem.severity)))
        .collect();
    text.push(format!("{} is {}", file.display(), if valid { "valid" } else { "not valid" }));
    print(
        format,
        &json!({"schemaVersion": 1, "valid": valid, "problems": outcome.problems}),
        &text,
    );
    if valid { ExitCode::SUCCESS } else { invalid }
}

/// The JSON has the analyser's form, with warnings beside the causes.
pub fn preflight(findings: &[Finding], format: Format) -> ExitCode {
    let as_causes = |wanted| -> Vec<_> {
        let cause = |finding: &Finding| {
            let evidence = json!({"file": format!("preflight/{}", finding.host.as_deref().unwrap_or("installer")), "line": 1, "text": finding.found});
            json!({"id": finding.id, "area": finding.area, "confidence": "high", "host": finding.host,
                "summary": finding.summary, "fix": finding.fix, "evidence": [evidence]})
        };
        findings.iter().filter(|finding| finding.severity == wanted).map(cause).collect()
    };
    let (causes, warnings) = (as_causes(Severity::Error), as_causes(Severity::Warning));
    let mut text = Vec::new();
    for finding in findings {
        let host = finding.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        text.push(format!(
            "{}{host}: {} ({}, {})",
            severity(finding.severity),
            finding.summary,
            finding.area,
            finding.id
        ));
        text.extend([
            format!("  Found: {}", finding.found),
            format!("  Fix: {}", finding.fix),
            String::new(),
        ]);
    }
    text.push(if causes.is_empty() {
        "Preflight passed".into()
    } else {
        "Preflight failed".into()
    });
    let verdict = if causes.is_empty() { "healthy" } else { "cause-found" };
    let json = json!({"schemaVersion": 1, "verdict": verdict, "causes": causes, "warnings": warnings, "symptoms": [], "noise": [], "missing": []});
    print(format, &json, &text);
    if causes.is_empty() {
        ExitCode::SUCCESS
    } else {
        FailureKind::Infrastructure.exit_code().into()
    }
}

pub fn status(status: &Status, format: Format) -> ExitCode {
    let verdict = if status.healthy { "healthy" } else { "not healthy" };
    let mut text =
        vec![format!("{} is {verdict}. {}", status.domain, status.message), String::new()];
    if let Some(recovery) = &status.recovery {
        text.extend([format!("Recovery: {recovery}"), String::new()]);
    }
    let hosts = status.hosts.iter().map(|host| {
        vec![
            host.name.clone(),
            host.role.to_string(),
            host.address.to_string(),
            host.problem.clone().unwrap_or("Healthy".into())
                + if host.unschedulable { "; cordoned" } else { "" },
        ]
    });
    text.extend(table(&["HOST", "ROLE", "ADDRESS", "STATE"], hosts.collect()));
    let truth = |holds| if holds { "True" } else { "False" }.to_string();
    let operators = status.operators.iter().map(|operator| {
        vec![
            operator.name.clone(),
            truth(operator.available),
            truth(operator.progressing),
            truth(operator.degraded),
            operator.message.clone(),
        ]
    });
    text.extend(table(
        &["OPERATOR", "AVAILABLE", "PROGRESSING", "DEGRADED", "MESSAGE"],
        operators.collect(),
    ));
    for alert in &status.alerts {
        text.push(format!("Alert {} ({}): {}", alert.name, alert.severity, alert.summary));
        text.extend([format!("  {}", alert.description), String::new()]);
    }
    text.push(format!("Kubernetes:   {}", status.kubernetes));
    text.extend(status.end_of_life.iter().map(|warning| format!("Warning:      {warning}")));
    text.extend(status.api.iter().map(|url| format!("API:          {url}")));
    text.extend(status.login.iter().map(|url| format!("Sign-in:      {url}")));
    text.extend(status.console.iter().map(|url| format!("Console:      {url}")));
    text.push(format!("Kubeconfig:   {}", status.kubeconfig));
    text.extend(status.curl.iter().map(|curl| format!("Ingress:      {curl}")));
    text.extend(status.next_expiry.iter().map(|expiry| {
        format!(
            "Next expiry:  {:.0} ({} on {}, which renews itself from {:.0})",
            expiry.time, expiry.certificate, expiry.host, expiry.renews
        )
    }));
    print(format, &json!(status), &text);
    if status.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Ends with an empty line. With no rows, there is no table.
fn table(header: &[&str], mut rows: Vec<Vec<String>>) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    rows.insert(0, header.iter().map(ToString::to_string).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:width$}", width = width(column).min(64)));
        cells.collect::<Vec<_>>().join("   ").trim_end().to_string()
    };
    rows.iter().map(line).chain([String::new()]).collect()
}

fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn print(format: Format, json: &Value, lines: &[String]) {
    let text = if format.is_json() {
        format!("{json:#}")
    } else {
        lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    };
    let _ = writeln!(std::io::stdout(), "{text}");
}
