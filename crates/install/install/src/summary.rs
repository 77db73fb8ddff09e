//! A command's last lines.

use std::time::Duration;

use garboard_api::{Member, Routing, ports};
use garboard_assets::{InstallDir, Record};
use garboard_config::{Capability, KubernetesVersion, Taint};

use crate::events::go_duration;
use crate::{Event, Session};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Install,
    /// To a cluster that was installed before, if anything changed at all.
    Change,
    Restore,
    Upgrade,
}

pub fn complete(session: &Session, record: &Record, work: Work) {
    let reporter = &session.reporter;
    let kubeconfig = session.dir.join(InstallDir::KUBECONFIG).display().to_string();
    reporter.info(format!("{work:?} complete!"));
    reporter
        .info("To access the cluster as the system:admin user when using 'kubectl' or 'oc', run");
    reporter.info(format!("    export KUBECONFIG={}", shell_word(&kubeconfig)));
    if let Ok(release) = crate::release::running(&session.dir, record) {
        let kubectl = release.programs().join("bin/kubectl");
        reporter.info(format!("The release has a kubectl: {}", kubectl.display()));
    }
    if let Some(warning) = end_of_life(record.cluster.kubernetes()) {
        reporter.info(warning);
    }
    if let Some(curl) = curl_example(&session.dir, record) {
        reporter.info("To reach an application through the router, run");
        reporter.info(format!("    {curl}"));
    }
    if let Some(login) = login_command(&session.dir, record) {
        reporter.info("To sign in with a password, as the administrator kubeadmin, run");
        reporter.info(format!("    {login}"));
    } else if record.cluster.has(Capability::Authentication) {
        reporter.info("For the address at which to sign in, run `garboard create cluster`. Stop a local cluster first");
    }
    if let Some(url) = console_url(record) {
        reporter.info(format!("Access the web console here: {url}"));
    }
    let phases = reporter.phase_times();
    reporter.info("Time elapsed per stage:");
    for time in &phases {
        reporter.info(format!("{:>30}: {:.1}s", time.phase, time.seconds));
    }
    let total =
        Duration::from_secs_f64(phases.iter().map(|time| time.seconds).sum::<f64>().round());
    reporter.info(format!("Time elapsed: {}", go_duration(total)));
    reporter.emit(Event::InstallComplete { kubeconfig, phases });
}

/// A sentence, if the version has reached it.
pub fn end_of_life(version: KubernetesVersion) -> Option<String> {
    let end = garboard_release_build::end_of_life(version)?;
    (jiff::Zoned::now().date() > end).then(|| {
        format!(
            "Kubernetes 1.{} reached its end of life on {end}, and gets no more security fixes",
            version.minor
        )
    })
}

/// It reads the password from its file, so that no log holds it.
pub fn login_command(dir: &InstallDir, record: &Record) -> Option<String> {
    let server = record.endpoints.as_ref()?.login.as_ref()?;
    let [ca, password] = [InstallDir::CA, InstallDir::KUBEADMIN_PASSWORD]
        .map(|name| shell_word(&dir.join(name).display().to_string()));
    record.cluster.has(Capability::Authentication).then(|| {
        format!("oc login https://{server} --certificate-authority {ca} -u kubeadmin -p \"$(cat {password})\"")
    })
}

pub fn console_url(record: &Record) -> Option<String> {
    let login = record.endpoints.as_ref()?.login.as_ref()?;
    record.cluster.has(Capability::Console).then(|| garboard_cluster::console::url(login))
}

/// A request for the canary application, which needs no DNS record on the user's machine.
pub fn curl_example(dir: &InstallDir, record: &Record) -> Option<String> {
    let name = record.cluster.canary_name();
    let connect_to = match (record.endpoints.as_ref()?.https, record.cluster.routing) {
        (Some(published), _) => format!(" --connect-to ::{published}"),
        (None, Routing::LoadBalancer) => String::new(),
        (None, Routing::Direct) => {
            let is_untainted = |member: &&Member| {
                !record.cluster.taints_of(member).iter().any(Taint::keeps_pods_off)
            };
            let host = record.members.iter().find(is_untainted)?;
            let address = record.cluster.virtual_addresses().ingress.unwrap_or(host.address);
            format!(" --connect-to ::{address}:{}", ports::HTTPS)
        }
    };
    let ca = shell_word(&dir.join(InstallDir::CA).display().to_string());
    Some(format!("curl --cacert {ca}{connect_to} https://{name}/"))
}

pub fn shell_word(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
