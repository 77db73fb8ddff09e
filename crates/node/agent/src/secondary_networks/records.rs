//! Each sandbox's attachments. The files outlive a reboot, as the leases that they free do.

use std::path::PathBuf;

use anyhow::Result;
use garboard_api::Layout;
use garboard_secondary_network::Attachment;
use garboard_sys::files;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    attachments: Vec<Attachment>,
}

pub fn write(layout: &Layout, sandbox: &str, attachments: &[Attachment]) -> Result<()> {
    let record = Record { version: FORMAT_VERSION, attachments: attachments.into() };
    files::write_json(&path(layout, sandbox), &record)
}

pub fn read(layout: &Layout, sandbox: &str) -> Result<Option<Vec<Attachment>>> {
    let record: Option<Record> = files::read_versioned(&path(layout, sandbox), FORMAT_VERSION)?;
    Ok(record.map(|record| record.attachments))
}

pub fn remove(layout: &Layout, sandbox: &str) -> Result<()> {
    files::remove(&path(layout, sandbox))
}

fn path(layout: &Layout, sandbox: &str) -> PathBuf {
    layout.data.join("secondary-networks/sandboxes").join(format!("{sandbox}.json"))
}
