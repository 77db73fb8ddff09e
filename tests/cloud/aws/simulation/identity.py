"""Who signed a call, and whether their policy allows it."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from aws.account import Account, tags

from .calls import Answer, Call, Malformed, Refusal

AUTHORIZATION = re.compile(r"Credential=(\w+)/\d+/([\w-]+)/(\w+)/aws4_request, ?SignedHeaders=(.+), ?Signature=(\w+)")
S3_ACTIONS = {"ListObjectsV2": "ListBucket", "PutPublicAccessBlock": "PutBucketPublicAccessBlock"}
TAGGING = {
    "ec2": "ec2:CreateTags",
    "elasticloadbalancing": "elasticloadbalancing:AddTags",
    "CreateRole": "iam:TagRole",
    "CreateInstanceProfile": "iam:TagInstanceProfile",
}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass
class Principal:
    arn: str
    statements: list[dict[str, Any]]
    user_id: str = "AIDATEST"
    token: str | None = None
    key_id: str = field(default_factory=lambda: "AKIA" + secrets.token_hex(8).upper())
    secret: str = field(default_factory=lambda: secrets.token_hex(20))

    def may(self, action: str, resource: str, context: dict[str, str]) -> bool:
        def matches(patterns: Any, text: str) -> bool:
            return any(fnmatchcase(text, it.replace("${aws:userid}", self.user_id)) for it in listed(patterns))

        def applies(statement: dict[str, Any]) -> bool:
            conditions = statement.get("Condition", {"StringEquals": {}})["StringEquals"].items()
            return (
                matches(statement["Action"], action)
                and matches(statement.get("Resource", "*"), resource)
                and not matches(statement.get("NotResource", []), resource)
                and all(context.get(key) in listed(values) for key, values in conditions)
            )

        return {statement["Effect"] for statement in self.statements if applies(statement)} == {"Allow"}

    def deny(self, action: str) -> None:
        self.statements.append({"Effect": "Deny", "Action": action})


class Identities:
    def __init__(self, account: Account) -> None:
        self.account = account
        self.principals: dict[str, Principal] = {}

    def add(self, principal: Principal) -> Principal:
        return self.principals.setdefault(principal.key_id, principal)

    def of_instance(self, instance: dict[str, Any]) -> Principal:
        iam, name = self.account.iam, instance["IamInstanceProfile"]["Arn"].rpartition("/")[2]
        role = iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"][0]
        statements = []
        for policy in iam.list_role_policies(RoleName=role["RoleName"])["PolicyNames"]:
            statements += iam.get_role_policy(RoleName=role["RoleName"], PolicyName=policy)["PolicyDocument"]["Statement"]
        user_id = f"{role['RoleId']}:{instance['InstanceId']}"
        return self.add(Principal(role["Arn"], statements, user_id, token=secrets.token_hex(32)))

    def authenticate(self, call: Call) -> Principal:
        signed = AUTHORIZATION.search(call.headers["authorization"])
        assert signed
        key_id, _, _, names, signature = signed.groups()
        principal = self.principals.get(key_id)
        if not principal or call.headers["x-amz-security-token"] != principal.token:
            raise Refusal("InvalidClientTokenId", "The security token included in the request is invalid.", 403)
        headers = {name: call.headers[name] for name in names.split(";")}
        request = AWSRequest(call.method, f"http://{call.headers['host']}{call.target}", headers, call.body)
        request.context["timestamp"] = call.headers["x-amz-date"]
        region = "us-east-1" if call.service in ("iam", "route53") else self.account.region
        signer = (S3SigV4Auth if call.service == "s3" else SigV4Auth)(Credentials(key_id, principal.secret), call.service, region)
        expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        digests = ("UNSIGNED-PAYLOAD", hashlib.sha256(call.body).hexdigest())
        if signature != expected or (call.service == "s3" and call.headers["x-amz-content-sha256"] not in digests):
            raise Malformed("SignatureDoesNotMatch", f"{call.method} {call.target}", 403)
        return principal

    def authorize(self, principal: Principal, call: Call) -> None:
        for action, resource, context in self.needs(call) if call.service != "sts" else []:
            if not principal.may(action, resource, context):
                code = "UnauthorizedOperation" if call.service == "ec2" else "AccessDenied"
                raise Refusal(code, f"User: {principal.arn} is not authorized to perform: {action} on resource: {resource}", 403)

    def needs(self, call: Call) -> Iterator[tuple[str, str, dict[str, str]]]:
        """Each action, its resource and its context, as the Service Authorization Reference has them."""
        action, given = f"{call.service}:{S3_ACTIONS.get(call.action, call.action)}", call.parameters
        if call.service == "s3":
            yield action, f"arn:aws:s3:::{call['Bucket']}/{given.get('Key', '')}".rstrip("/"), {}
            return
        requested = tags(given.get("TagSpecifications", [given])[0])
        context = {f"aws:RequestTag/{key}": value for key, value in requested.items()}
        if requested and call.action != "CreateTags":
            yield TAGGING.get(call.action) or TAGGING[call.service], "*", {f"{call.service}:CreateAction": call.action}
        if call.action == "RunInstances":
            yield "iam:PassRole", f"arn:aws:iam::123456789012:role/{call['IamInstanceProfile']['Name']}", {}
            yield action, "arn:aws:ec2:::subnet/*", {}
            yield action, "arn:aws:ec2:::instance/*", context
            return
        keys = ["InstanceIds", "InstanceId", "VolumeId", "Resources", "LoadBalancerArn", "TargetGroupArn", "ListenerArn"]
        named = [it for key in keys for it in listed(given.get(key, [])) if call.is_change]
        for resource in named:
            yield action, resource, context | {f"aws:ResourceTag/{key}": it for key, it in self.tags_of(resource).items()}
        if not named:
            yield action, "*", context

    def tags_of(self, resource: str) -> dict[str, str]:
        if not resource.startswith("arn:"):
            return tags(self.account.ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [resource]}]))
        try:
            return tags(self.account.elb.describe_tags(ResourceArns=[resource])["TagDescriptions"][0])
        except self.account.elb.exceptions.ClientError:
            return {}


def answer_about(principal: Principal, call: Call) -> Answer | None:
    """For the calls that ask about the caller, whom moto does not know."""
    if call.action == "GetCallerIdentity":
        result = f"<Arn>{principal.arn}</Arn>"
    elif call.action == "SimulatePrincipalPolicy":
        result = "<EvaluationResults>"
        for action in call["ActionNames"]:
            decision = "allowed" if principal.may(action, call["ResourceArns"][0], {}) else "implicitDeny"
            result += f"<member><EvalActionName>{action}</EvalActionName><EvalDecision>{decision}</EvalDecision></member>"
        result += "</EvaluationResults><IsTruncated>false</IsTruncated>"
    else:
        return None
    return Answer(f"<{call.action}Response><{call.action}Result>{result}</{call.action}Result></{call.action}Response>".encode())
