//! `platform`: a cloud, `local` or `none`.

use super::hosts::{self, ListedHost};
use super::{aws, gcp, openstack, virtual_addresses};
use crate::field::{Field, Section};
use crate::yaml::Value;
use crate::{LocalPlatform, NonePlatform, Platform, PublishedPorts, WorkerSize};

/// Ours, then OpenShift's.
pub const NAMES: &[&str] = &[
    "local",
    "none",
    "aws",
    "gcp",
    "openstack",
    "alibabacloud",
    "azure",
    "baremetal",
    "external",
    "ibmcloud",
    "libvirt",
    "nutanix",
    "ovirt",
    "powervc",
    "powervs",
    "vsphere",
];

/// The platform, and the places in the file that later checks point to.
pub struct Chosen<'a> {
    pub name: &'static str,
    pub platform: Platform,
    pub field: Field<'a>,
    pub section: Section<'a>,
    pub hosts: Vec<ListedHost<'a>>,
}

impl Chosen<'_> {
    /// A cloud's pools are part of it, so it is read after them. Each comes with its own settings, if it has any.
    pub fn with_machines(self, top: &Section, pools: &[(String, Option<Field>)]) -> Option<Self> {
        let platform = match self.platform {
            Platform::Aws(_) => Platform::Aws(aws::read(top, &self.section, pools)?),
            Platform::Gcp(_) => Platform::Gcp(gcp::read(top, &self.section, pools)?),
            Platform::OpenStack(_) => {
                Platform::OpenStack(openstack::read(top, &self.section, pools)?)
            }
            Platform::Local(_) | Platform::None(_) => self.platform,
        };
        Some(Self { platform, ..self })
    }
}

pub fn read<'a>(top: &Section<'a>) -> Option<Chosen<'a>> {
    let whole = top.require("platform", "{local: {}}")?;
    // `platform: none` is how everyone says it.
    if let Value::Scalar(_) = whole.value() {
        return named(whole.choice(NAMES)?, whole, None);
    }
    let section = whole.section(NAMES)?;
    let ((name, field), others) = section.fields().split_first()?;
    for (_, other) in others {
        other.error(format!("the platform is already {name}"), "keep exactly one platform");
    }
    named(name, field, Some(field))
}

fn named<'a>(
    name: &'static str,
    field: &Field<'a>,
    settings: Option<&Field<'a>>,
) -> Option<Chosen<'a>> {
    let section = |keys: &[&'static str]| match settings {
        Some(settings) => settings.section(&[keys, virtual_addresses::KEYS].concat()),
        None => Some(Section::empty(field)),
    };
    let ((platform, hosts), section) = match name {
        "aws" => (
            (Platform::Aws(Default::default()), Vec::new()),
            section(&[aws::KEYS, aws::UNSUPPORTED].concat())?,
        ),
        "gcp" => (
            (Platform::Gcp(Default::default()), Vec::new()),
            section(&[gcp::KEYS, gcp::UNSUPPORTED].concat())?,
        ),
        "openstack" => (
            (Platform::OpenStack(Default::default()), Vec::new()),
            section(&[openstack::KEYS, openstack::UNSUPPORTED].concat())?,
        ),
        "local" => {
            let section = section(&["egress", "ports", "worker"]).unwrap_or(Section::empty(field));
            ((Platform::Local(local(&section)), Vec::new()), section)
        }
        "none" => {
            let section =
                section(&[&["hosts", "loadBalancer", "releaseURL"], hosts::SSH_KEYS].concat())?;
            (none(field, &section)?, section)
        }
        _ => {
            return field.refuse(
                format!("Garboard does not have the {name} platform"),
                "make the hosts yourself and list them in platform.none.hosts, or use `local: {}` for a cluster on this machine",
            );
        }
    };
    Some(Chosen { name, platform, field: field.clone(), section, hosts })
}

fn local(section: &Section) -> LocalPlatform {
    let mut local = LocalPlatform {
        egress: true,
        ports: PublishedPorts::default(),
        worker: WorkerSize { cpus: None, memory_mib: 2048, disk_gib: 20 },
    };
    local.egress = section.read("egress", Field::boolean).unwrap_or(local.egress);
    local.ports = section.read("ports", ports).unwrap_or_default();
    if let Some(size) =
        section.read("worker", |field| field.section(&["cpus", "memoryMiB", "diskGiB"]))
    {
        let default = local.worker;
        local.worker = WorkerSize {
            cpus: size.read("cpus", |field| field.number(1..=255)),
            memory_mib: size
                .read("memoryMiB", |field| field.number(512..=1 << 20))
                .unwrap_or(default.memory_mib),
            disk_gib: size
                .read("diskGiB", |field| field.number(2..=4096))
                .unwrap_or(default.disk_gib),
        };
    }
    local
}

fn ports(field: &Field) -> Option<PublishedPorts> {
    let section = field.section(&["api", "http", "https", "login"])?;
    let mut taken = Vec::new();
    let mut port = |key: &'static str| {
        let field = section.get(key)?;
        let port = field.number(1..=u16::MAX)?;
        if let Some((other, _)) = taken.iter().find(|(_, used)| *used == port) {
            return field.refuse(
                format!("port {port} is also given to {other}"),
                "give each a port of its own",
            );
        }
        taken.push((key, port));
        Some(port)
    };
    Some(PublishedPorts {
        api: port("api"),
        http: port("http"),
        https: port("https"),
        login: port("login"),
    })
}

fn none<'a>(field: &Field<'a>, section: &Section<'a>) -> Option<(Platform, Vec<ListedHost<'a>>)> {
    let by_ignition = section.get("hosts").is_none();
    let user_load_balancer =
        section.read("loadBalancer", |field| is_user_managed(field, by_ignition));
    let release_url = section.read("releaseURL", release_url);
    if by_ignition && section.get("releaseURL").is_none() {
        field.warn(
            "with no host list the hosts boot from Ignition files, and those need a URL to fetch the release from",
            "before `create ignition-configs`, set platform.none.releaseURL; or list platform.none.hosts to install over SSH",
        );
    }
    let listed = hosts::read(section)?;
    let platform = NonePlatform {
        hosts: listed.iter().map(|listed| listed.host.clone()).collect(),
        user_load_balancer: user_load_balancer.unwrap_or(by_ignition),
        release_url,
    };
    Some((Platform::None(platform), listed))
}

fn is_user_managed(field: &Field, by_ignition: bool) -> Option<bool> {
    let section = field.section(&["type"])?;
    let kind = section.get("type")?;
    let user_managed = kind.choice(&["UserManaged", "OpenShiftManagedDefault"])? == "UserManaged";
    if by_ignition && !user_managed {
        return kind.refuse(
            "with no host list, hosts can find the control plane only through your DNS and load balancer",
            "write UserManaged, or list platform.none.hosts",
        );
    }
    Some(user_managed)
}

fn release_url(field: &Field) -> Option<String> {
    match url::Url::parse(field.text()?) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Some(url.into()),
        // A signed URL is a secret.
        _ => field.invalid_secret(
            "is not an http or https URL",
            "write the URL at which you serve the release file",
        ),
    }
}
