//! The last CNI plugin of the built-in network. containerd starts a pod only once all its plugins
//! have returned, and this one returns when the agent has put the pod's rules in the kernel.
//! It then adds the pod's [secondary networks](crate::secondary_networks), if it asks for any.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use garboard_api::Layout;
use garboard_secondary_network::{Interface, selections};
use serde::Deserialize;
use serde_json::{Value, json};

use super::admission::NewPod;
use super::{admission, attachments};
use crate::secondary_networks::{self, PodName, Sandbox};

pub(crate) const CNI_VERSION: &str = "1.0.0";
pub(crate) const NETWORK: &str = "garboard";
/// The capability by which containerd passes them on, so that they cost no call to the API.
pub(crate) const POD_ANNOTATIONS: &str = "io.kubernetes.cri.pod-annotations";
/// CNI's code for a condition that should clear up.
const TRY_AGAIN_LATER: u32 = 11;

/// Answers one call, as CNI defines it: the environment and standard input in, JSON out.
pub async fn main() -> std::process::ExitCode {
    match answer().await {
        Ok(result) => {
            if let Some(result) = result {
                println!("{result}");
            }
            std::process::ExitCode::SUCCESS
        }
        Err(error) => {
            let message = format!("{error:#}");
            let error = json!({"cniVersion": CNI_VERSION, "code": TRY_AGAIN_LATER, "msg": message});
            println!("{error}");
            std::process::ExitCode::FAILURE
        }
    }
}

async fn answer() -> Result<Option<Value>> {
    let config: Value = serde_json::from_reader(std::io::stdin().lock())
        .context("the network configuration is not JSON")?;
    match variable("CNI_COMMAND")?.as_str() {
        "ADD" => {
            add(&config).await?;
            Ok(Some(config["prevResult"].clone()))
        }
        // It needs no agent: the address's rules are replaced before another pod starts with it.
        "DEL" => {
            let sandbox = sandbox()?;
            attachments::remove(&sandbox.id)?;
            secondary_networks::detach(&Layout::standard(), &sandbox).await?;
            Ok(None)
        }
        "CHECK" => Ok(None),
        "VERSION" => {
            Ok(Some(json!({"cniVersion": CNI_VERSION, "supportedVersions": [CNI_VERSION]})))
        }
        other => bail!("{other} is not a command of CNI {CNI_VERSION}"),
    }
}

async fn add(config: &Value) -> Result<()> {
    let (pod, sandbox) = (pod_of(&variable("CNI_ARGS")?)?, sandbox()?);
    let annotations =
        Option::<BTreeMap<_, _>>::deserialize(&config["runtimeConfig"][POD_ANNOTATIONS]);
    let selections = selections(&pod.namespace, &annotations?.unwrap_or_default())
        .context("the pod's secondary networks are refused")?;
    let result = &config["prevResult"];
    attachments::add(address_of(result)?, &sandbox.id, &pod.uid)?;
    let new = NewPod { namespace: pod.namespace.clone(), uid: pod.uid.clone() };
    admission::ask(&new).await.context("NetworkPolicy is not in force for the pod yet")?;
    if selections.is_empty() {
        return Ok(());
    }
    let own = Interface::of(result, &variable("CNI_IFNAME")?)?.default_status(NETWORK);
    secondary_networks::attach(&Layout::standard(), &pod, &sandbox, &selections, own).await
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox {
        id: variable("CNI_CONTAINERID")?,
        netns: variable("CNI_NETNS").unwrap_or_default(),
    })
}

fn pod_of(arguments: &str) -> Result<PodName> {
    let argument = |name: &str| {
        let mut pairs = arguments.split(';').filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        value.with_context(|| format!("CNI_ARGS has no {name}: this network is only for pods"))
    };
    Ok(PodName {
        namespace: argument("K8S_POD_NAMESPACE")?,
        name: argument("K8S_POD_NAME")?,
        uid: argument("K8S_POD_UID")?,
    })
}

fn address_of(result: &Value) -> Result<Ipv4Addr> {
    let cidr = result["ips"][0]["address"].as_str().and_then(|cidr| cidr.split_once('/'));
    let address = cidr.and_then(|(address, _)| address.parse().ok());
    address.context("the plugin before this one gave the pod no IPv4 address")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_names_its_pod_and_address_or_is_refused() {
        let pod = pod_of("IgnoreUnknown=1;K8S_POD_UID=u-1;K8S_POD_NAME=web;K8S_POD_NAMESPACE=shop")
            .unwrap();
        assert_eq!((pod.namespace.as_str(), pod.uid.as_str()), ("shop", "u-1"));
        assert!(pod_of("K8S_POD_NAMESPACE=shop").is_err());
        let result = json!({"ips": [{"address": "10.128.2.7/23", "gateway": "10.128.2.1"}]});
        assert_eq!(address_of(&result).unwrap(), Ipv4Addr::new(10, 128, 2, 7));
        assert!(address_of(&Value::Null).is_err());
    }
}
