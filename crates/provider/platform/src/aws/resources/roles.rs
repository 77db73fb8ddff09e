//! The instances' roles. A worker's may read the release and that worker's own bundle, and nothing else.

use anyhow::{Result, ensure};
use garboard_config::Role;
use serde_json::{Value, json};

use super::bucket::{Bucket, FILES, OUTPUTS, SEEDS};
use crate::aws::account::Account;
use crate::aws::api::{Service, Tolerate, Xml};
use crate::cloud::boot::SOFTWARE;

const POLICY_NAME: &str = "garboard";

/// Of the role, and of its instance profile.
pub fn name(account: &Account, role: Role) -> String {
    account.name(&format!("{role}-role"))
}

async fn iam(account: &Account, action: &str, parameters: Value) -> Result<Xml> {
    account.api.call(Service::Iam, action, parameters).await
}

/// Returns the role's id.
pub async fn ensure(account: &Account, role: Role) -> Result<String> {
    let (name, exists) = (&name(account, role), &["EntityAlreadyExists"]);
    let tags = account.tag_list(name, &[]);
    let trust = document(
        json!([{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]),
    );
    let make_role = iam(
        account,
        "CreateRole",
        json!({"RoleName": name, "AssumeRolePolicyDocument": trust, "Tags": tags}),
    );
    let make_profile =
        iam(account, "CreateInstanceProfile", json!({"InstanceProfileName": name, "Tags": tags}));
    let (made_role, made_profile) = tokio::join!(make_role, make_profile);
    made_profile.tolerate(exists)?;
    let id = match made_role.tolerate(exists)? {
        Some(answer) => answer.required("Role/RoleId")?,
        None => {
            let answer = iam(account, "GetRole", json!({"RoleName": name})).await?;
            ensure!(
                answer.at("Role").is_some_and(|it| account.owns(it)),
                "the role {name} is not this cluster's"
            );
            answer.required("Role/RoleId")?
        }
    };
    let policy = json!({"RoleName": name, "PolicyName": POLICY_NAME, "PolicyDocument": policy(account, role)});
    let pairing = json!({"InstanceProfileName": name, "RoleName": name});
    let (put, paired) = tokio::join!(
        iam(account, "PutRolePolicy", policy),
        iam(account, "AddRoleToInstanceProfile", pairing)
    );
    put?;
    // A profile holds one role.
    paired.tolerate(&["LimitExceeded", "EntityAlreadyExists"])?;
    Ok(id)
}

pub async fn delete(account: &Account, role: Role) -> Result<()> {
    let name = &name(account, role);
    let (of_profile, of_role) = (json!({"InstanceProfileName": name}), json!({"RoleName": name}));
    let is_ours = |answer: Option<Xml>, path| {
        answer.is_some_and(|it| it.at(path).is_some_and(|it| account.owns(it)))
    };
    if is_ours(
        iam(account, "GetInstanceProfile", of_profile.clone()).await.unless_absent()?,
        "InstanceProfile",
    ) {
        let pairing = json!({"InstanceProfileName": name, "RoleName": name});
        iam(account, "RemoveRoleFromInstanceProfile", pairing).await.unless_absent()?;
        iam(account, "DeleteInstanceProfile", of_profile).await.unless_absent()?;
    }
    if is_ours(iam(account, "GetRole", of_role.clone()).await.unless_absent()?, "Role") {
        iam(account, "DeleteRolePolicy", json!({"RoleName": name, "PolicyName": POLICY_NAME}))
            .await
            .unless_absent()?;
        iam(account, "DeleteRole", of_role).await.unless_absent()?;
    }
    Ok(())
}

fn document(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn policy(account: &Account, role: Role) -> String {
    let object = |key: &str| format!("arn:aws:s3:::{}/{key}", Bucket(account).name());
    // For an instance, this variable is its role's id and its own.
    let own = [object(&format!("{FILES}/*")), object(&format!("{SEEDS}/${{aws:userid}}"))];
    let to_boot = json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": own});
    if role == Role::Worker {
        return document(json!([to_boot]));
    }
    let tagged = |when: &str| json!({"StringEquals": {format!("aws:{when}Tag/{}", account.owner_tag()): "owned"}});
    let elb = |actions: &[&str]| {
        Vec::from_iter(actions.iter().map(|action| format!("elasticloadbalancing:{action}")))
    };
    let allow = |actions: Value, resources: Value| json!({"Effect": "Allow", "Action": actions, "Resource": resources});
    let allow_if = |actions: Value, condition: Value| json!({"Effect": "Allow", "Action": actions, "Resource": "*", "Condition": condition});
    document(json!([
        to_boot,
        allow(json!("s3:GetObject"), json!([object(OUTPUTS), object(&format!("{SOFTWARE}/*"))])),
        allow(json!(["s3:PutObject", "s3:DeleteObject"]), json!(object(&format!("{SEEDS}/*")))),
        allow(json!(["ec2:DescribeInstances", "ec2:DescribeVolumes", "elasticloadbalancing:Describe*"]), json!("*")),
        allow(json!("iam:PassRole"), json!(format!("arn:aws:iam::*:role/{}", name(account, Role::Worker)))),
        {"Effect": "Allow", "Action": "ec2:RunInstances", "NotResource": "arn:aws:ec2:*:*:instance/*"},
        allow_if(json!(["ec2:RunInstances", "ec2:CreateVolume"]), tagged("Request")),
        allow_if(json!(elb(&["CreateLoadBalancer", "CreateTargetGroup"])), tagged("Request")),
        allow_if(json!("ec2:CreateTags"), json!({"StringEquals": {"ec2:CreateAction": ["RunInstances", "CreateVolume"]}})),
        allow_if(
            json!(elb(&["AddTags"])),
            json!({"StringEquals": {"elasticloadbalancing:CreateAction": ["CreateLoadBalancer", "CreateTargetGroup", "CreateListener"]}}),
        ),
        allow_if(
            json!(["ec2:CreateTags", "ec2:TerminateInstances", "ec2:AttachVolume", "ec2:DetachVolume", "ec2:DeleteVolume"]),
            tagged("Resource"),
        ),
        allow_if(
            json!(elb(&["CreateListener", "DeleteListener", "DeleteLoadBalancer", "DeleteTargetGroup", "DeregisterTargets",
                "ModifyLoadBalancerAttributes", "RegisterTargets"])),
            tagged("Resource"),
        ),
        allow_if(json!("iam:CreateServiceLinkedRole"), json!({"StringEquals": {"iam:AWSServiceName": "spot.amazonaws.com"}})),
    ]))
}
