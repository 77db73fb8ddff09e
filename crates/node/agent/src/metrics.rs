//! What the agent tells Prometheus.

use anyhow::Result;
use garboard_api::agent::Health;

use crate::health;
use crate::state::Host;

pub async fn render(host: &Host) -> Result<String> {
    let status = health::status(host).await?;
    let mut lines = Vec::new();
    for (component, health) in &status.components {
        let is_healthy = u8::from(*health == Health::Healthy);
        lines.push(format!("garboard_component_healthy{{component=\"{component}\"}} {is_healthy}"));
    }
    for (name, validity) in status.all_certificates() {
        for (event, time) in [("renewal", validity.renewal_time()), ("expiry", validity.not_after)]
        {
            let seconds = time.as_second();
            lines.push(format!(
                "garboard_certificate_{event}_timestamp_seconds{{certificate=\"{name}\"}} {seconds}"
            ));
        }
    }
    let bundle = host.bundle();
    if let Some(schedule) =
        bundle.config.cluster.backups.schedule.as_ref().filter(|_| bundle.control_plane.is_some())
    {
        lines.push(format!("garboard_backup_interval_seconds {}", schedule.interval.as_secs()));
        lines.push(format!(
            "garboard_backup_last_timestamp_seconds {}",
            host.last_backup.borrow().as_second()
        ));
    }
    lines.sort();
    Ok(lines.join("\n") + "\n")
}
