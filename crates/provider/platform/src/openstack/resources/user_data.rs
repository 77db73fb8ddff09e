//! What a server is given: user data with no lasting secret, and later an archive with its bundle.

use anyhow::Result;
use garboard_api::{HostBundle, Layout};
use garboard_sys::files;
use serde_json::json;

use super::credentials::{self, Access};
use super::images::Release;
use crate::cloud::boot;
use crate::openstack::api::{Service, Session};

const SCRIPT: &str = "/var/lib/cloud/garboard-boot.sh";
const CURL_SETTINGS: &str = "/var/lib/cloud/garboard-curl.conf";
const CA: &str = "/var/lib/cloud/garboard-ca.pem";
/// Nova takes 64 kB of user data in base64, and the rest needs some of that.
pub const LONGEST_CA: usize = 32_000;

pub fn cloud_config(
    host: &str,
    ssh_keys: &[String],
    release: &Release,
    seed: &str,
    boot: &Session,
) -> Result<String> {
    let mut curl = format!("header = \"x-auth-token: {}\"\n", boot.token.0);
    let mut files = vec![
        json!({"path": SCRIPT, "content": format!("{}{}", boot::SCRIPT, include_str!("boot.sh"))}),
    ];
    if let Some(ca) = &boot.site.ca {
        files.push(json!({"path": CA, "content": ca}));
        curl += &format!("cacert = {CA}\n");
    }
    files.push(json!({"path": CURL_SETTINGS, "content": curl, "permissions": "0600"}));
    let (Release { agent, programs }, images) = (release, boot.url(Service::Image)? + "/images");
    let access = Layout::standard().data.join(credentials::FILE_NAME);
    let mut config = json!({
        "hostname": host,
        "prefer_fqdn_over_hostname": false,
        "user": {"name": "admin"},
        "write_files": files,
        "runcmd": [["sh", SCRIPT, CURL_SETTINGS, images, agent.sha256(), agent.id, programs.sha256(), programs.id, seed, access]],
    });
    if !ssh_keys.is_empty() {
        config["ssh_authorized_keys"] = json!(ssh_keys);
    }
    Ok(format!("#cloud-config\n{config:#}\n"))
}

/// Only a control-plane host gets the `access`.
pub fn seed(bundle: &HostBundle, access: &Access) -> Result<Vec<u8>> {
    let mut entries = vec![("host.json", serde_json::to_vec(bundle)?)];
    if bundle.config.host.is_master() {
        entries.push((credentials::FILE_NAME, serde_json::to_vec(access)?));
    }
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(files::PRIVATE);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1);
        archive.append_data(&mut header, name, &content[..])?;
    }
    Ok(archive.into_inner()?)
}
