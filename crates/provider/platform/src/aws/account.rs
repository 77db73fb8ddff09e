//! One cluster's share of an AWS account: how its resources are named, tagged, found and made once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use garboard_api::AwsSpec;
use serde_json::{Value, json};

use super::api::{Api, Service, Xml};
use crate::cloud::attempts::Attempts;

pub struct Account {
    pub api: Api,
    pub spec: AwsSpec,
    pub cluster_id: String,
    pub attempts: Attempts,
}

/// A kind of EC2 resource.
pub struct Kind {
    /// As a tag specification has it.
    pub name: &'static str,
    pub describe: &'static str,
    pub list: &'static str,
    pub id: &'static str,
    pub create: &'static str,
    /// Where the answer to that has the id.
    pub created: &'static str,
    pub delete: &'static str,
    /// The parameter that takes the id.
    pub parameter: &'static str,
}

macro_rules! kinds {
    ($($constant:ident = $name:literal $describe:literal $list:literal $id:literal
        $create:literal $created:literal $delete:literal $parameter:literal;)*) => {
        $(pub const $constant: Kind = Kind { name: $name, describe: $describe, list: $list, id: $id,
            create: $create, created: $created, delete: $delete, parameter: $parameter };)*
    };
}

kinds! {
    ADDRESS = "elastic-ip" "DescribeAddresses" "addressesSet" "allocationId"
        "AllocateAddress" "allocationId" "ReleaseAddress" "AllocationId";
    ENDPOINT = "vpc-endpoint" "DescribeVpcEndpoints" "vpcEndpointSet" "vpcEndpointId"
        "CreateVpcEndpoint" "vpcEndpoint/vpcEndpointId" "DeleteVpcEndpoints" "VpcEndpointId.1";
    GATEWAY = "internet-gateway" "DescribeInternetGateways" "internetGatewaySet" "internetGatewayId"
        "CreateInternetGateway" "internetGateway/internetGatewayId" "DeleteInternetGateway" "InternetGatewayId";
    GROUP = "security-group" "DescribeSecurityGroups" "securityGroupInfo" "groupId"
        "CreateSecurityGroup" "groupId" "DeleteSecurityGroup" "GroupId";
    NAT = "natgateway" "DescribeNatGateways" "natGatewaySet" "natGatewayId"
        "CreateNatGateway" "natGateway/natGatewayId" "DeleteNatGateway" "NatGatewayId";
    ROUTES = "route-table" "DescribeRouteTables" "routeTableSet" "routeTableId"
        "CreateRouteTable" "routeTable/routeTableId" "DeleteRouteTable" "RouteTableId";
    SUBNET = "subnet" "DescribeSubnets" "subnetSet" "subnetId"
        "CreateSubnet" "subnet/subnetId" "DeleteSubnet" "SubnetId";
    VOLUME = "volume" "DescribeVolumes" "volumeSet" "volumeId"
        "CreateVolume" "volumeId" "DeleteVolume" "VolumeId";
    VPC = "vpc" "DescribeVpcs" "vpcSet" "vpcId"
        "CreateVpc" "vpc/vpcId" "DeleteVpc" "VpcId";
}

pub fn filter(name: &str, values: impl serde::Serialize) -> Value {
    json!({"Name": name, "Value": values})
}

/// With it, AWS knows a repeated call for the same one.
pub fn client_token() -> Result<String> {
    Ok(hex::encode(garboard_pki::random_bytes::<16>()?))
}

impl Account {
    pub fn new(spec: AwsSpec, cluster_id: &str, attempts: PathBuf) -> Self {
        Self {
            api: Api::new(&spec.region, &spec.service_endpoints),
            spec,
            cluster_id: cluster_id.into(),
            attempts: Attempts::new(attempts),
        }
    }

    pub fn name(&self, part: &str) -> String {
        format!("{}-{part}", self.spec.infra_id)
    }

    /// OpenShift's. Its value is `owned` on all that the cluster has made, and on nothing else.
    pub fn owner_tag(&self) -> String {
        format!("kubernetes.io/cluster/{}", self.spec.infra_id)
    }

    pub fn owns(&self, resource: &Xml) -> bool {
        resource.tag(&self.owner_tag()) == "owned"
    }

    pub fn tags(&self, name: &str, more: &[(&str, String)]) -> BTreeMap<String, String> {
        let own = [("Name".into(), name.into()), (self.owner_tag(), "owned".into())];
        let more = more.iter().map(|(key, value)| (key.to_string(), value.clone()));
        self.spec.user_tags.clone().into_iter().chain(own).chain(more).collect()
    }

    pub fn tag_list(&self, name: &str, more: &[(&str, String)]) -> Value {
        self.tags(name, more)
            .into_iter()
            .map(|(key, value)| json!({"Key": key, "Value": value}))
            .collect()
    }

    /// For the XML of Route 53 and S3. The config allows no character in a tag that would need escaping.
    pub fn tag_elements(&self, name: &str) -> String {
        let element = |(key, value)| format!("<Tag><Key>{key}</Key><Value>{value}</Value></Tag>");
        self.tags(name, &[]).into_iter().map(element).collect()
    }

    pub async fn ec2(&self, action: &str, parameters: Value) -> Result<Xml> {
        self.api.call(Service::Ec2, action, parameters).await
    }

    pub async fn describe(&self, kind: &Kind, filters: Vec<Value>) -> Result<Vec<Xml>> {
        let mut found = self
            .api
            .list(Service::Ec2, kind.describe, json!({"Filter": filters}), kind.list)
            .await?;
        // These stay in the list for an hour.
        let is_gone = |state: &str| matches!(&*state.to_lowercase(), "deleted" | "failed");
        found.retain(|it| !is_gone(it.text("state")) && !is_gone(it.text("status")));
        Ok(found)
    }

    pub fn owned_filter(&self) -> Value {
        filter(&format!("tag:{}", self.owner_tag()), ["owned"])
    }

    /// The tag is checked here too, for what is returned may be deleted.
    pub async fn owned(&self, kind: &Kind) -> Result<Vec<Xml>> {
        let mut found = self.describe(kind, vec![self.owned_filter()]).await?;
        found.retain(|it| self.owns(it));
        Ok(found)
    }

    pub async fn named(&self, kind: &Kind, name: &str) -> Result<Option<Xml>> {
        let found =
            self.describe(kind, vec![self.owned_filter(), filter("tag:Name", [name])]).await?;
        Ok(found.into_iter().find(|it| self.owns(it) && it.tag("Name") == name))
    }

    /// The id of the cluster's resource of this name, which is made if there is none.
    pub async fn ensure(
        &self,
        kind: &Kind,
        part: &str,
        mut parameters: Value,
        tags: &[(&str, String)],
    ) -> Result<String> {
        let name = &self.name(part);
        parameters["TagSpecification"] =
            json!([{"ResourceType": kind.name, "Tag": self.tag_list(name, tags)}]);
        let find =
            || async { self.named(kind, name).await?.map(|it| it.required(kind.id)).transpose() };
        let create =
            || async { self.ec2(kind.create, parameters.clone()).await?.required(kind.created) };
        self.attempts.once(name, find, create).await
    }
}
