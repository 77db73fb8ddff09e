//! Panics and crash loops, placed by their program.

use std::ops::Range;
use std::sync::LazyLock;

use garboard_evidence::{Record, Reported};

use crate::facts::claim::{Claim, Code, Detector};
use crate::graph::program::{Program, workload_of};
use crate::language::pattern::{Groups, Pattern};
use crate::language::words::is_vague;
use crate::model::area::Area;
use crate::rules::file::Strength;

/// A process that has died this often, each time soon after its start, will not come up by itself.
const HOPELESS_RESTARTS: u64 = 5;
const SOON_SECONDS: f64 = 20.0;

pub const CRASH_TRIGGERS: &[(Detector, &str)] = &[
    (
        panic,
        r#"(?:^|[ "])(?-i:panic: )\S.{0,120}|Observed a panic.{0,160}|(?-i:fatal error: )(?:fault|unexpected|concurrent|runtime|stack|all gor|sync|found|bad |invalid).{0,80}|unexpected fault address \S+|(?-i:SIGSEGV: )segmentation violation|(?-i:SIGILL: )illegal instruction|' panicked at .{0,120}"#,
    ),
    (
        pod_backing_off,
        r"restarting failed container=(?<container>\S+) pod=(?<pod>[^_ ]+)_(?<namespace>[a-z0-9-]+)",
    ),
    (
        pod_backing_off,
        r"restarting failed container (?<container>\S+) in pod (?<pod>[^_ ]+)_(?<namespace>[a-z0-9-]+)",
    ),
    (pod_backing_off, r"Back-off restarting failed container(?:$| [^i]\S* [^i])"),
    (container_backing_off, r#""StartContainer" for "(?<name>[\w-]+)" with CrashLoopBackOff"#),
    (pod_backing_off, r"State: Waiting Reason: CrashLoopBackOff|^Reason: CrashLoopBackOff"),
    (container_exited, r"\bago Exited (?<name>[a-z][\w-]+) (?<attempt>\d+)\b"),
    (
        container_exited,
        r"Exited \([1-9]\d*\) .{1,40} ago k8s_(?<name>[a-z][a-z0-9-]+)_\S+_(?<attempt>\d+)\b",
    ),
    (
        unit_exited,
        r"(?<unit>[\w@.-]+)\.service: Main process exited, code=(?:exited, status=[1-9]|dumped|killed, status=(?:6|11)/)",
    ),
    (
        supervised_exit,
        r"(?<unit>[\w.-]+) (?:exited with status \d+|(?:was )?killed by (?:signal )?\w+) after (?:(?<seconds>[\d.]+)s|(?<millis>[\d.]+)ms|\S+); restart (?<restart>\d+) in",
    ),
    (
        supervised_exit,
        r"(?<unit>[\w.-]+) (?<unstarted>could not be started): .{1,300}; restart (?<restart>\d+) in",
    ),
];

fn panic(record: &Record, _: &Groups, span: &Range<usize>) -> Option<Claim> {
    // An HTTP handler that is aborted panics by design.
    static HARMLESS: LazyLock<Pattern> =
        LazyLock::new(|| "abort Handler|killing connection/stream|http2?: panic serving".into());
    // A runtime quotes a CNI plugin's panic, which has a rule of its own.
    let is_quoted = record.text.contains("netplugin failed: ");
    (!is_quoted && !HARMLESS.is_match(record.text))
        .then(|| panicked(Program::speaking(record.unit, record.text), &record.text[span.clone()]))
}

pub fn panicked(program: Option<Program>, words: &str) -> Claim {
    let program = program.unwrap_or(Program { name: "A program".to_owned(), place: None });
    // Some programs panic when they cannot reach the API, which is not their fault.
    let strength = if is_vague(words) { Strength::Lead } else { Strength::Likely };
    Claim::broken(
        &program,
        Code::Panic,
        format!("{} crashed with a panic", workload_of(&program.name)),
        strength,
    )
}

fn keeps_crashing(name: &str) -> Claim {
    let summary = format!("{} keeps crashing", workload_of(name));
    Claim {
        transient: true,
        ..Claim::broken(&Program::named(name), Code::CrashLoop, summary, Strength::Weak)
    }
}

fn pod_backing_off(record: &Record, groups: &Groups, _: &Range<usize>) -> Option<Claim> {
    let pod = groups
        .get("pod")
        .zip(groups.get("namespace"))
        .map(|(pod, namespace)| format!("{namespace}/{pod}"));
    // An old event names no pod, and the kubelet that reports one is not itself the pod.
    let pod = pod.as_deref().or(record.unit.filter(|_| record.pid.is_none()))?;
    let mut claim = keeps_crashing(pod);
    if groups.get("container").is_some_and(|container| container.starts_with("kube-rbac-proxy")) {
        claim.strength = Strength::Lead;
    }
    Some(claim)
}

/// A line that a pager cut off before the pod's name.
fn container_backing_off(record: &Record, groups: &Groups, _: &Range<usize>) -> Option<Claim> {
    let names_pod = record.text.split_once(" pod=").is_some_and(|(_, pod)| pod.contains('_'));
    (!names_pod).then_some(keeps_crashing(groups.get("name")?))
}

/// A row of `crictl ps -a` or `docker ps -a`.
fn container_exited(_: &Record, groups: &Groups, _: &Range<usize>) -> Option<Claim> {
    let attempt: u64 = groups.get("attempt")?.parse().ok()?;
    (attempt >= 3).then_some(keeps_crashing(groups.get("name")?))
}

fn unit_exited(_: &Record, groups: &Groups, _: &Range<usize>) -> Option<Claim> {
    let unit = groups.get("unit")?;
    Some(Claim {
        needs_count: 3,
        summary: format!("{unit}.service exits with an error"),
        ..keeps_crashing(unit)
    })
}

/// Garboard's own supervisor, in the words of release 1.
fn supervised_exit(_: &Record, groups: &Groups, _: &Range<usize>) -> Option<Claim> {
    let is_instant = groups.get("millis").or(groups.get("unstarted")).is_some();
    let seconds = if is_instant {
        Some(0.0)
    } else {
        groups.get("seconds").and_then(|seconds| seconds.parse().ok())
    };
    Some(restarted(groups.get("unit")?, groups.get("restart")?.parse().ok()?, seconds))
}

/// The same as a fact.
pub fn reported_exit(fact: &Reported) -> Option<Claim> {
    let program = fact.field("program").filter(|_| fact.kind == "ProgramExited")?;
    Some(restarted(
        program,
        fact.field("restart")?.parse().ok()?,
        fact.field("ranSeconds")?.parse().ok(),
    ))
}

fn restarted(program: &str, restart: u64, ran_seconds: Option<f64>) -> Claim {
    let claim = keeps_crashing(program);
    if restart < HOPELESS_RESTARTS || ran_seconds.is_none_or(|seconds| seconds >= SOON_SECONDS) {
        return Claim { needs_count: 3, ..claim };
    }
    Claim {
        summary: format!("{program} exits each time that it is started"),
        area: claim.area.or(Some(Area::ControlPlane)),
        strength: Strength::Weak,
        transient: false,
        permanent: true,
        ..claim
    }
}
