//! The networks that a pod's annotation asks for. Any user who can make a pod writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;

const ANNOTATION: &str = "k8s.v1.cni.cncf.io/networks";
/// Multus's way to take a pod off the pod network, and so out of NetworkPolicy's reach.
const DEFAULT_NETWORK_ANNOTATION: &str = "v1.multus-cni.io/default-network";
/// As in OpenShift, every pod may use its definitions.
const SHARED_NAMESPACE: &str = "default";
const MOST_NETWORKS: usize = 16;
/// A pod's own interfaces, and the names that the kernel's settings use.
const TAKEN_INTERFACES: [&str; 4] = ["eth0", "lo", "all", "default"];

#[derive(Debug, PartialEq)]
pub struct Selection {
    pub namespace: String,
    pub name: String,
    pub interface: String,
    /// One that was written with no prefix length has 32.
    pub ips: Vec<Ipv4Net>,
    pub mac: Option<Mac>,
}

impl Selection {
    /// `namespace/name`.
    pub fn network(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Mac(String);

impl TryFrom<String> for Mac {
    type Error = Refusal;

    fn try_from(value: String) -> Result<Self, Refusal> {
        let is_byte = |part: &str| part.len() == 2 && part.bytes().all(|it| it.is_ascii_hexdigit());
        let parts: Vec<_> = value.split([':', '-']).collect();
        if parts.len() != 6 || !parts.iter().copied().all(is_byte) {
            return Err(Refusal::Invalid { what: "MAC address", value });
        }
        Ok(Self(parts.join(":").to_lowercase()))
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An element as it is written. An empty text stands for none.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Element {
    name: String,
    namespace: String,
    #[serde(alias = "interfaceRequest")]
    interface: String,
    ips: Vec<String>,
    mac: String,
}

/// What a pod of `namespace` with these annotations asks for, in order.
pub fn selections(
    namespace: &str,
    annotations: &BTreeMap<String, String>,
) -> Result<Vec<Selection>, Refusal> {
    if annotations.contains_key(DEFAULT_NETWORK_ANNOTATION) {
        return Err(Refusal::Annotation(DEFAULT_NETWORK_ANNOTATION));
    }
    let elements = elements(annotations.get(ANNOTATION).map_or("", |text| text.trim()))?;
    if elements.len() > MOST_NETWORKS {
        return Err(Refusal::TooMany(MOST_NETWORKS));
    }
    let mut taken = BTreeSet::from(TAKEN_INTERFACES.map(String::from));
    let mut selections = Vec::new();
    for (index, element) in elements.into_iter().enumerate() {
        let selection = selection(element, namespace, index + 1)?;
        if selection.namespace != namespace && selection.namespace != SHARED_NAMESPACE {
            let (pod, network) = (namespace.into(), selection.network());
            return Err(Refusal::OtherNamespace { pod, network });
        }
        if !taken.insert(selection.interface.clone()) {
            return Err(Refusal::InterfaceTaken(selection.interface));
        }
        selections.push(selection);
    }
    Ok(selections)
}

fn elements(text: &str) -> Result<Vec<Element>, Refusal> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    if text.contains(['[', '{', '"']) {
        return serde_json::from_str(text)
            .map_err(|why| Refusal::Unreadable { what: ANNOTATION, why: why.to_string() });
    }
    Ok(text.split(',').map(short_element).collect())
}

/// `[namespace/]name[@interface]`
fn short_element(text: &str) -> Element {
    let (namespace, rest) = text.split_once('/').unwrap_or(("", text));
    let (name, interface) = rest.split_once('@').unwrap_or((rest, ""));
    let [namespace, name, interface] = [namespace, name, interface].map(|it| it.trim().into());
    Element { namespace, name, interface, ..Element::default() }
}

fn selection(element: Element, own_namespace: &str, position: usize) -> Result<Selection, Refusal> {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let namespace = given(element.namespace).unwrap_or_else(|| own_namespace.into());
    let interface = given(element.interface).unwrap_or_else(|| format!("net{position}"));
    Ok(Selection {
        namespace: checked_name("namespace", namespace, 63, "-")?,
        name: checked_name("name of a network", element.name, 253, "-.")?,
        interface: checked_name("name of an interface", interface, 15, "-_")?,
        ips: element.ips.iter().map(|text| address(text)).collect::<Result<_, _>>()?,
        mac: given(element.mac).map(Mac::try_from).transpose()?,
    })
}

/// Names end up in URLs, paths and nftables scripts, so they hold only letters, digits and `marks`.
pub(crate) fn checked_name(
    what: &'static str,
    value: String,
    longest: usize,
    marks: &str,
) -> Result<String, Refusal> {
    let is_valid = value.len() <= longest
        && value.starts_with(|first: char| first.is_ascii_alphanumeric())
        && value.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter));
    if is_valid { Ok(value) } else { Err(Refusal::Invalid { what, value }) }
}

pub(crate) fn address(text: &str) -> Result<Ipv4Net, Refusal> {
    let parsed = text.parse().or_else(|_| text.parse::<Ipv4Addr>().map(Ipv4Net::from));
    parsed.map_err(|_| Refusal::Invalid { what: "IPv4 address", value: text.into() })
}
