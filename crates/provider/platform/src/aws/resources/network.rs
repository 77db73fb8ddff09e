//! The VPC: a private and a public subnet in each zone, and their ways out. Or else the user's own subnets.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use garboard_config::AwsPlatform;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::aws::account::{
    ADDRESS, Account, ENDPOINT, GATEWAY, NAT, ROUTES, SUBNET, VPC, client_token, filter,
};
use crate::aws::api::{Service, Tolerate, Xml};
use crate::cloud::waiting::wait_for;

/// On the VPC. A zone's place in it decides its subnets, so it never changes.
pub const ZONES_TAG: &str = "garboard.io/zones";
const ANYWHERE: &str = "0.0.0.0/0";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subnets {
    pub vpc: String,
    /// Ids, by zone.
    pub private: BTreeMap<String, String>,
    pub public: BTreeMap<String, String>,
}

pub async fn vpc(account: &Account, network: Ipv4Net, zones: &[String]) -> Result<String> {
    let id = account
        .ensure(&VPC, "vpc", json!({"CidrBlock": network}), &[(ZONES_TAG, zones.join(" "))])
        .await?;
    // A private zone needs it.
    account
        .ec2("ModifyVpcAttribute", json!({"VpcId": id, "EnableDnsHostnames": {"Value": true}}))
        .await?;
    Ok(id)
}

pub async fn gateway(account: &Account, vpc: &str) -> Result<String> {
    let id = account.ensure(&GATEWAY, "igw", json!({}), &[]).await?;
    let attached =
        account.ec2("AttachInternetGateway", json!({"InternetGatewayId": id, "VpcId": vpc})).await;
    attached.tolerate(&["Resource.AlreadyAssociated"]).map(|_| id)
}

pub async fn subnets(
    account: &Account,
    vpc: &str,
    network: Ipv4Net,
    zones: &[String],
) -> Result<Subnets> {
    let prefix = network.prefix_len() + AwsPlatform::subnet_bits(zones.len());
    let blocks: Vec<_> = network.subnets(prefix)?.collect();
    let (private, public) = blocks.split_at(blocks.len() / 2);
    let half = |kind: &str, blocks: &[Ipv4Net]| {
        let each = zones.iter().zip(blocks).map(|(zone, block)| {
            let (part, parameters) = (
                format!("{kind}-{zone}"),
                json!({"VpcId": vpc, "CidrBlock": block, "AvailabilityZone": zone}),
            );
            async move {
                anyhow::Ok((zone.clone(), account.ensure(&SUBNET, &part, parameters, &[]).await?))
            }
        });
        try_join_all(each.collect::<Vec<_>>())
    };
    let (private, public) = tokio::try_join!(half("private", private), half("public", public))?;
    Ok(Subnets {
        vpc: vpc.into(),
        private: BTreeMap::from_iter(private),
        public: BTreeMap::from_iter(public),
    })
}

/// Each private subnet has a NAT gateway in its own zone, and reaches S3 without it.
pub async fn routes(
    account: &Account,
    subnets: &Subnets,
    gateway: &str,
    patience: Duration,
) -> Result<()> {
    let public = async {
        let table =
            table(account, &subnets.vpc, "public-routes", subnets.public.values().collect())
                .await?;
        route(account, &table, json!({"GatewayId": gateway})).await
    };
    let tables = async {
        let each = subnets.private.iter().map(|(zone, subnet)| async move {
            table(account, &subnets.vpc, &format!("private-routes-{zone}"), vec![subnet]).await
        });
        let tables = try_join_all(each.collect::<Vec<_>>()).await?;
        let service = format!("com.amazonaws.{}.s3", account.spec.region);
        let endpoint = json!({"VpcId": subnets.vpc, "ServiceName": service, "RouteTableId": tables, "ClientToken": client_token()?});
        account.ensure(&ENDPOINT, "s3", endpoint, &[]).await.map(|_| tables)
    };
    let nats: Vec<_> =
        subnets.public.iter().map(|(zone, subnet)| nat(account, zone, subnet, patience)).collect();
    let ((), tables, nats) = tokio::try_join!(public, tables, try_join_all(nats))?;
    let each = tables
        .iter()
        .zip(nats)
        .map(|(table, nat)| route(account, table, json!({"NatGatewayId": nat})));
    try_join_all(each.collect::<Vec<_>>()).await.map(drop)
}

async fn table(account: &Account, vpc: &str, part: &str, subnets: Vec<&String>) -> Result<String> {
    let id = account
        .ensure(&ROUTES, part, json!({"VpcId": vpc, "ClientToken": client_token()?}), &[])
        .await?;
    for subnet in subnets {
        let associated = account
            .ec2("AssociateRouteTable", json!({"RouteTableId": id, "SubnetId": subnet}))
            .await;
        associated.tolerate(&["Resource.AlreadyAssociated"])?;
    }
    Ok(id)
}

async fn route(account: &Account, table: &str, mut target: Value) -> Result<()> {
    (target["RouteTableId"], target["DestinationCidrBlock"]) = (table.into(), ANYWHERE.into());
    if account.ec2("CreateRoute", target.clone()).await.tolerate(&["RouteAlreadyExists"])?.is_none()
    {
        // It may lead to a gateway that was deleted.
        account.ec2("ReplaceRoute", target).await?;
    }
    Ok(())
}

async fn nat(account: &Account, zone: &str, subnet: &str, patience: Duration) -> Result<String> {
    let address =
        account.ensure(&ADDRESS, &format!("eip-{zone}"), json!({"Domain": "vpc"}), &[]).await?;
    let parameters =
        json!({"SubnetId": subnet, "AllocationId": address, "ClientToken": client_token()?});
    let id = &account.ensure(&NAT, &format!("nat-{zone}"), parameters, &[]).await?;
    let look = || async {
        let answer =
            account.ec2(NAT.describe, json!({"NatGatewayId": [id]})).await.unless_absent()?;
        let Some(nat) = answer.as_ref().and_then(|it| it.items(NAT.list).first()) else {
            return Ok(None);
        };
        ensure!(
            nat.text("state") != "failed",
            "the NAT gateway in {zone} failed: {}",
            nat.text("failureMessage")
        );
        Ok((nat.text("state") == "available").then(|| id.clone()))
    };
    wait_for(&format!("the NAT gateway in {zone}"), patience, look).await
}

/// The user's subnets, and what was seen of them.
pub struct Brought {
    pub subnets: Subnets,
    pub blocks: Vec<Ipv4Net>,
    /// A private one has no default route.
    pub is_disconnected: bool,
}

/// A subnet is public if it routes to an internet gateway.
pub async fn brought(account: &Account, ids: &[String]) -> Result<Brought> {
    let found = account
        .api
        .list(Service::Ec2, SUBNET.describe, json!({"SubnetId": ids}), SUBNET.list)
        .await?;
    let vpc = found
        .first()
        .context("platform.aws.subnets has no subnet that exists")?
        .required("vpcId")?;
    let tables = account.describe(&ROUTES, vec![filter("vpc-id", [&vpc])]).await?;
    let table_with = |key: &str, value: &str| {
        tables
            .iter()
            .find(|table| table.items("associationSet").iter().any(|it| it.text(key) == value))
    };
    let mut brought = Brought {
        subnets: Subnets { vpc, ..Subnets::default() },
        blocks: Vec::new(),
        is_disconnected: false,
    };
    for subnet in &found {
        let (id, zone) = (subnet.required("subnetId")?, subnet.required("availabilityZone")?);
        ensure!(
            subnet.text("vpcId") == brought.subnets.vpc,
            "platform.aws.subnets are in more than one VPC"
        );
        let table = table_with("subnetId", &id).or_else(|| table_with("main", "true"));
        let routes: &[Xml] = table.map_or(&[], |table| table.items("routeSet"));
        let side = if routes.iter().any(|route| route.text("gatewayId").starts_with("igw-")) {
            &mut brought.subnets.public
        } else {
            brought.blocks.push(subnet.text("cidrBlock").parse()?);
            brought.is_disconnected |=
                routes.iter().all(|route| route.text("destinationCidrBlock") != ANYWHERE);
            &mut brought.subnets.private
        };
        ensure!(
            side.insert(zone.clone(), id).is_none(),
            "platform.aws.subnets has two of a kind in {zone}: keep one"
        );
    }
    Ok(brought)
}
