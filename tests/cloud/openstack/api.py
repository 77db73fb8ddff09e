"""OpenStack's APIs as the tests call them: plain HTTP to the lab's own ports, past the front."""

import json
import urllib.error
import urllib.request
from typing import Any

# By their types in the catalogue: the port, and the path that the catalogue gives.
SERVICES = {
    "identity": (5000, "/v3"),
    "compute": (8774, "/v2.1"),
    "block-storage": (8776, "/v3"),
    "placement": (8778, ""),
    "image": (9292, ""),
    "network": (9696, ""),
    "load-balancer": (9876, ""),
}


def internal_url(service: str) -> str:
    return "http://127.0.0.1:{}{}".format(*SERVICES[service])


class Session:
    def __init__(self, user: str, password: str, project: str) -> None:
        domain = {"id": "default"}
        identity = {"methods": ["password"], "password": {"user": {"name": user, "domain": domain, "password": password}}}
        self.token = ""
        body = {"auth": {"identity": identity, "scope": {"project": {"name": project, "domain": domain}}}}
        with self.open("POST", internal_url("identity") + "/auth/tokens", body) as answer:
            self.token, self.grant = answer.headers["x-subject-token"], json.load(answer)["token"]

    def open(self, method: str, url: str, body: Any) -> Any:
        is_file = isinstance(body, bytes)
        headers = {"x-auth-token": self.token, "accept": "application/json"}
        headers["content-type"] = "application/octet-stream" if is_file else "application/json"
        if url.startswith(internal_url("compute")):
            headers["openstack-api-version"] = "compute 2.67"
        data = body if is_file or body is None else json.dumps(body).encode()
        try:
            return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=120)
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {url}: {error.code} {error.read().decode()}") from None
        except OSError as error:
            raise AssertionError(f"{method} {url}: {error}") from None

    def call(self, method: str, service: str, path: str, body: Any = None) -> Any:
        with self.open(method, internal_url(service) + path, body) as answer:
            return json.loads(answer.read() or "null")

    def make(self, service: str, path: str, key: str, **fields: Any) -> str:
        return self.call("POST", service, path, {key: fields})[key]["id"]

    def all(self, service: str, path: str, key: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        while True:
            # Server groups alone are paged by number, and with no link.
            by_number = key == "server_groups"
            query = "" if not items else f"?offset={len(items)}" if by_number else f"?marker={items[-1]['id']}"
            page = self.call("GET", service, path + query)
            items += page[key]
            is_linked = page.get("next") or any(link["rel"] == "next" for link in page.get(f"{key}_links", []))
            if not page[key] or not (by_number or is_linked):
                return items
