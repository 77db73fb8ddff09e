//! Instances. One is launched with no secret, and waits for a bundle that only its own identity can read.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use base64::prelude::*;
use garboard_api::{HostBundle, Member};
use garboard_config::{AwsMachines, Role};
use garboard_provider::{Instance, Refusal, refusal_of};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bucket::{Bucket, SEEDS};
use super::firewall::Groups;
use super::network::Subnets;
use super::roles;
use crate::aws::account::{Account, client_token, filter};
use crate::aws::api::{Service, Tolerate, Xml};
use crate::cloud::boot::{self, Files};
use crate::cloud::firewall::Group;
use crate::cloud::fleet::labels;

const HOST_TAG: &str = "garboard.io/host";
const ROLE_TAG: &str = "garboard.io/role";
const POD_SUBNET_TAG: &str = "garboard.io/pod-subnet";
/// On an instance that has been given its bundle, and so gets no other.
const SEEDED_TAG: &str = "garboard.io/seeded";
const BOOT_SCRIPT: &str = "/var/lib/cloud/garboard-boot.sh";
const LIVE_STATES: [&str; 4] = ["pending", "running", "stopping", "stopped"];

/// All that a launch needs of the rest of the infrastructure.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub subnets: Subnets,
    pub groups: Groups,
    pub role_ids: BTreeMap<Role, String>,
    pub pools: BTreeMap<String, Pool>,
    pub ssh_keys: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    /// With its zones and its image settled.
    pub machines: AwsMachines,
    pub root_device: String,
}

pub struct Order<'a> {
    pub name: &'a str,
    pub role: Role,
    pub pod_subnet: Ipv4Net,
    pub pool: &'a Pool,
}

/// Those in `states`, or all.
pub async fn describe(account: &Account, states: &[&str], host: Option<&str>) -> Result<Vec<Xml>> {
    let mut filters = vec![account.owned_filter()];
    filters.extend((!states.is_empty()).then(|| filter("instance-state-name", states)));
    filters.extend(host.map(|name| filter(&format!("tag:{HOST_TAG}"), [name])));
    let reservations = account
        .api
        .list(Service::Ec2, "DescribeInstances", json!({"Filter": filters}), "reservationSet")
        .await?;
    let all = reservations.iter().flat_map(|it| it.items("instancesSet"));
    Ok(all.filter(|it| account.owns(it)).cloned().collect())
}

pub async fn live(account: &Account, host: Option<&str>) -> Result<Vec<Xml>> {
    describe(account, &LIVE_STATES, host).await
}

pub fn host_name(instance: &Xml) -> &str {
    instance.tag(HOST_TAG)
}

/// In AWS's words.
pub fn state(instance: &Xml) -> String {
    match (instance.text("instanceState/name"), instance.text("stateReason/message")) {
        (state, "") => state.into(),
        (state, reason) => format!("{state} ({reason})"),
    }
}

/// Nothing for one that somebody else has given the cluster's tag.
pub fn read(account: &Account, xml: &Xml) -> Option<Instance> {
    let role = if xml.tag(ROLE_TAG) == "master" { Role::Master } else { Role::Worker };
    let (address, pod_subnet) =
        (xml.text("privateIpAddress").parse().ok()?, xml.tag(POD_SUBNET_TAG).parse().ok()?);
    let zone = xml.text("placement/availabilityZone");
    let is_spot = xml.text("instanceLifecycle") == "spot";
    Some(Instance {
        member: Member { name: host_name(xml).into(), role, address, pod_subnet, is_node: true },
        id: format!("aws:///{zone}/{}", xml.text("instanceId")),
        stopped: xml.text("instanceState/name").starts_with("stop").then(|| state(xml)),
        labels: labels(&account.spec.region, zone, xml.text("instanceType"), is_spot),
    })
}

pub async fn list(account: &Account) -> Result<Vec<Instance>> {
    Ok(live(account, None).await?.iter().filter_map(|xml| read(account, xml)).collect())
}

/// `i-…`, of a provider id.
pub fn id_of(provider_id: &str) -> &str {
    provider_id.rsplit('/').next().unwrap_or_default()
}

impl Launch {
    /// A zone with no capacity is followed by the next.
    pub async fn run(
        &self,
        account: &Account,
        order: &Order<'_>,
        files: &Files,
        zones: &[String],
    ) -> Result<Instance> {
        let find = || async {
            Ok(live(account, Some(order.name)).await?.iter().find_map(|xml| read(account, xml)))
        };
        let create = || async {
            let mut failure = anyhow!("its pool has no zone");
            for zone in zones {
                match account
                    .ec2("RunInstances", self.parameters(account, order, files, zone)?)
                    .await
                {
                    Err(error) if refusal_of(&error) == Some(Refusal::Capacity) => failure = error,
                    answer => {
                        let made = answer?
                            .items("instancesSet")
                            .first()
                            .and_then(|xml| read(account, xml));
                        return made.context("AWS's answer has no instance with an address");
                    }
                }
            }
            Err(failure.context(format!("none of the zones {} has room", zones.join(", "))))
        };
        account
            .attempts
            .once(&account.name(order.name), find, create)
            .await
            .with_context(|| format!("cannot launch {}", order.name))
    }

    fn parameters(
        &self,
        account: &Account,
        order: &Order,
        files: &Files,
        zone: &str,
    ) -> Result<Value> {
        let (machines, name) = (&order.pool.machines, account.name(order.name));
        let subnet = self
            .subnets
            .private
            .get(zone)
            .with_context(|| format!("the cluster has no subnet in {zone}"))?;
        let groups =
            [Group::Node].into_iter().chain((order.role == Role::Master).then_some(Group::Master));
        let own = [
            (HOST_TAG, order.name.into()),
            (ROLE_TAG, order.role.to_string()),
            (POD_SUBNET_TAG, order.pod_subnet.to_string()),
        ];
        let tags = |kind: &str, more: &[_]| json!({"ResourceType": kind, "Tag": account.tag_list(&name, more)});
        let disk = &machines.root_volume;
        Ok(json!({
            "MinCount": 1,
            "MaxCount": 1,
            "ClientToken": client_token()?,
            "ImageId": machines.image,
            "InstanceType": machines.instance_type,
            "IamInstanceProfile": {"Name": roles::name(account, order.role)},
            "NetworkInterface": [{"DeviceIndex": 0, "SubnetId": subnet, "AssociatePublicIpAddress": false,
                "SecurityGroupId": Vec::from_iter(groups.map(|group| &self.groups[&group]))}],
            "BlockDeviceMapping": [{"DeviceName": order.pool.root_device, "Ebs": {"Encrypted": true, "DeleteOnTermination": true,
                "VolumeSize": disk.size_gib, "VolumeType": disk.volume_type, "Iops": disk.iops}}],
            // With one hop, no pod on the pod network gets the instance's credentials.
            "MetadataOptions": {"HttpEndpoint": "enabled", "HttpTokens": "required", "HttpPutResponseHopLimit": 1},
            "InstanceMarketOptions": machines.spot.as_ref().map(|spot| json!({"MarketType": "spot", "SpotOptions": {"MaxPrice": spot.max_price}})),
            "UserData": BASE64_STANDARD.encode(self.user_data(account, order, files)),
            "TagSpecification": [tags("instance", &own), tags("volume", &[]), tags("network-interface", &[])],
        }))
    }

    fn user_data(&self, account: &Account, order: &Order, files: &Files) -> String {
        let bucket =
            format!("{}/{}", account.api.configured_endpoint(Service::S3), Bucket(account).name());
        let mut config = json!({
            "hostname": order.name,
            "prefer_fqdn_over_hostname": false,
            "write_files": [{"path": BOOT_SCRIPT, "content": boot::SCRIPT.to_owned() + include_str!("boot.sh")}],
            "runcmd": [["sh", BOOT_SCRIPT, bucket, account.spec.region, self.role_ids[&order.role], files.agent, files.programs]],
        });
        if !self.ssh_keys.is_empty() {
            config["ssh_authorized_keys"] = json!(self.ssh_keys);
        }
        format!("#cloud-config\n{config:#}\n")
    }

    fn seed_key(&self, instance: &Instance) -> String {
        format!("{SEEDS}/{}:{}", self.role_ids[&instance.member.role], id_of(&instance.id))
    }

    /// Returns whether the instance gets this bundle, and not one from an earlier attempt.
    pub async fn seed(
        &self,
        account: &Account,
        instance: &Instance,
        bundle: &HostBundle,
    ) -> Result<bool> {
        let is_new = Bucket(account)
            .put_new(&self.seed_key(instance), serde_json::to_string(bundle)?)
            .await?;
        let mark = json!({"ResourceId": [id_of(&instance.id)], "Tag": [{"Key": SEEDED_TAG, "Value": "true"}]});
        account.ec2("CreateTags", mark).await.map(|_| is_new)
    }

    pub async fn delete_seed(&self, account: &Account, instance: &Instance) -> Result<()> {
        Bucket(account).delete(&self.seed_key(instance)).await
    }
}

pub fn is_seeded(instance: &Xml) -> bool {
    !instance.tag(SEEDED_TAG).is_empty()
}

pub async fn terminate(account: &Account, id: &str) -> Result<()> {
    account.ec2("TerminateInstances", json!({"InstanceId": [id]})).await.unless_absent().map(drop)
}
