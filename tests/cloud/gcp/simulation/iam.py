"""Service accounts, policies, and who may do what."""

import base64
import re
import time
import uuid
from dataclasses import dataclass, field

from .calls import PROJECT, Call, Json, Refusal, not_found, require

# IAM is eventually consistent: for this long, no other part of Google knows a new account.
LAG = 1.5
# The parts of Google's predefined roles that matter here, as patterns of permissions.
ROLES = {
    "roles/compute.instanceAdmin.v1": r"compute\.((instances|disks|networkEndpointGroups|\w+Operations)\.\w+"
    r"|images\.\w+|subnetworks\.use|\w+\.(get|list))",
    "roles/compute.loadBalancerAdmin": r"compute\.((addresses|forwardingRules|networkEndpointGroups|region(BackendServices"
    r"|HealthChecks|TargetTcpProxies))\.\w+|(instances|networks|subnetworks)\.(get|list|use))",
    "roles/iam.serviceAccountUser": r"iam\.serviceAccounts\.(actAs|get)",
    "roles/storage.admin": r"storage\..*",
    "roles/storage.legacyObjectReader": r"storage\.objects\.get",
    "roles/storage.objectAdmin": r"storage\.objects\.\w+",
    "roles/viewer": r".*\.(get|list)",
}


@dataclass
class Principal:
    member: str
    # Those of its custom role in the project.
    permissions: set[str] = field(default_factory=set)
    token: str = field(default_factory=lambda: "ya29." + uuid.uuid4().hex)


def new_etag() -> str:
    return base64.b64encode(uuid.uuid4().bytes[:8]).decode()


def holds(condition: Json | None, resource: str) -> bool:
    """Of the language of conditions, only alternatives of `startsWith` are known here."""
    if not condition:
        return True
    prefixes = [re.fullmatch(r"resource\.name\.startsWith\('(.*)'\)", it) for it in condition["expression"].split(" || ")]
    return any(it and resource.startswith(it[1]) for it in prefixes)


class Iam:
    def __init__(self) -> None:
        # By their addresses.
        self.accounts: dict[str, Json] = {}
        self.born: dict[str, float] = {}
        self.principals: dict[str, Principal] = {}
        until = {"title": "For a while", "expression": "request.time < timestamp('2030-01-01T00:00:00Z')"}
        guest = {"role": "roles/viewer", "members": ["user:guest@example.test"], "condition": until}
        # By the resource: the project, an account's address or a bucket's name.
        self.policies: dict[str, Json] = {PROJECT: {"version": 3, "etag": new_etag(), "bindings": [guest]}}

    def principal(self, member: str) -> Principal:
        return self.principals.setdefault(member, Principal(member))

    def authenticate(self, header: str) -> Principal:
        for principal in self.principals.values():
            if header == f"Bearer {principal.token}":
                return principal
        raise Refusal(401, "authError", "Request had invalid authentication credentials.")

    def may(self, who: Principal, permission: str, parent: str = PROJECT, resource: str = "") -> bool:
        bindings = [it for name in (PROJECT, parent) for it in self.policies.get(name, {}).get("bindings", [])]
        roles = [it["role"] for it in bindings if who.member in it["members"] and holds(it.get("condition"), resource)]
        return permission in who.permissions or any(re.fullmatch(ROLES[role], permission) for role in roles)

    def demand(self, who: Principal, permission: str, parent: str = PROJECT, resource: str = "") -> None:
        if not self.may(who, permission, parent, resource):
            raise Refusal(403, "forbidden", f"Required '{permission}' permission for '{resource or parent}'")

    def require_known(self, email: str) -> None:
        if email not in self.accounts or time.monotonic() < self.born[email] + LAG:
            raise Refusal(400, "badRequest", f"Service account {email} does not exist.")

    def set_policy(self, resource: str, policy: Json) -> Json:
        old = self.policies.get(resource, {})
        if policy.get("etag", old.get("etag")) != old.get("etag"):
            raise Refusal(409, "aborted", "There were concurrent policy changes.")
        require(resource != PROJECT or "etag" in policy, "a project's policy without its etag overwrites others' changes")
        for binding in policy.get("bindings", []):
            require(binding["members"] and binding["role"] in ROLES, f"{binding} is not a binding")
            require("condition" not in binding or policy.get("version") == 3, "a condition needs version 3")
            for member in binding["members"]:
                if member.startswith("serviceAccount:"):
                    self.require_known(member.partition(":")[2])
        self.policies[resource] = policy | {"etag": new_etag()}
        return self.policies[resource]

    def serve_project(self, who: Principal, call: Call) -> Json:
        if call.verb == "testIamPermissions":
            require(len(call.body["permissions"]) <= 100, "too many permissions")
            return {"permissions": [it for it in call.body["permissions"] if self.may(who, it)]}
        self.demand(who, f"resourcemanager.projects.{call.verb}")
        if call.verb == "setIamPolicy":
            return self.set_policy(PROJECT, call.body["policy"])
        require(call.body.get("options", {}).get("requestedPolicyVersion") == 3, "version 1 leaves the conditions out")
        return self.policies[PROJECT]

    def serve_accounts(self, who: Principal, call: Call) -> Json:
        self.demand(who, f"iam.serviceAccounts.{call.verb}")
        if call.verb == "create":
            require(re.fullmatch(r"[a-z][-a-z0-9]{4,28}[a-z0-9]", call.body["accountId"]), "that is no account id")
            email = f"{call.body['accountId']}@{PROJECT}.iam.gserviceaccount.com"
            if email in self.accounts:
                raise Refusal(409, "alreadyExists", f"Service account {email} already exists within project {PROJECT}.")
            self.accounts[email], self.born[email] = call.body["serviceAccount"] | {"email": email}, time.monotonic()
            return self.accounts[email]
        email = call.parts["serviceAccountsId"]
        if call.verb == "setIamPolicy":
            if email not in self.accounts or time.monotonic() < self.born[email] + LAG / 3:
                raise Refusal(404, "notFound", "Unknown service account")
            return self.set_policy(email, call.body["policy"])
        if email not in self.accounts:
            raise not_found(email)
        if call.verb == "get":
            return self.accounts[email]
        del self.accounts[email]
        self.policies.pop(email, None)
        self.principals.pop(f"serviceAccount:{email}", None)
        # Google keeps such a member in the policy, where it is litter.
        for binding in self.policies[PROJECT]["bindings"]:
            binding["members"] = [f"deleted:{it}" if it == f"serviceAccount:{email}" else it for it in binding["members"]]
        return {}
