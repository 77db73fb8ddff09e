"""A call to Google, held against its discovery documents, and the forms of its errors."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]
PROJECT, REGION = "garboard-tests", "europe-west1"
TYPES = {"string": str, "boolean": bool, "integer": int, "number": (int, float), "array": list, "object": dict, "any": object}
READING = re.compile(r"get|list|aggregatedList|test")


class Refusal(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason

    def body(self) -> Json:
        details = [{"domain": "global", "reason": self.reason, "message": str(self)}]
        return {"error": {"code": self.status, "message": str(self), "errors": details}}


class Malformed(Refusal):
    """No right client sends this, so it also fails the test."""

    def __init__(self, message: str) -> None:
        super().__init__(400, "invalid", message)


def require(condition: object, message: str) -> None:
    if not condition:
        raise Malformed(message)


def not_found(name: str) -> Refusal:
    return Refusal(404, "notFound", f"The resource '{name}' was not found")


@dataclass
class Method:
    description: Json
    document: Json
    path: re.Pattern[str]
    is_upload: bool


def methods_in(resource: Json) -> Iterator[Json]:
    yield from resource.get("methods", {}).values()
    for child in resource.get("resources", {}).values():
        yield from methods_in(child)


@cache
def methods() -> list[Method]:
    found = []
    for name in ("cloudresourcemanager", "compute", "dns", "iam", "storage"):
        document = json.loads(files("googleapiclient").joinpath(f"discovery_cache/documents/{name}.v1.json").read_text())
        for method in methods_in(document):
            upload = method.get("mediaUpload", {}).get("protocols", {}).get("simple", {}).get("path")
            path = upload or f"/{document['servicePath']}{method.get('flatPath', method['path'])}"
            pattern = re.compile(re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/:]+)", path))
            found.append(Method(method, document, pattern, bool(upload)))
    # `images/family/x` must not be taken for an image named `family`.
    return sorted(found, key=lambda it: it.path.groups)


def check(value: Any, schema: Json, document: Json, place: str, is_request: bool) -> None:
    schema = document["schemas"][schema["$ref"]] if "$ref" in schema else schema
    require(isinstance(value, TYPES[schema["type"]]), f"{place} is {value!r}, and no {schema['type']}")
    require(value in schema.get("enum", [value]), f"{place} cannot be {value!r}")
    if isinstance(value, str):
        require(re.fullmatch(schema.get("pattern", "(?s).*"), value), f"{place} cannot be {value!r}")
        require(schema.get("format") not in ("int64", "uint64") or value.isdigit(), f"{place} is no number")
    for index, item in enumerate(value) if schema["type"] == "array" else []:
        check(item, schema["items"], document, f"{place}[{index}]", is_request)
    for key, item in value.items() if schema["type"] == "object" else []:
        field = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        require(field, f"{place} has no field {key}")
        require(not (is_request and field.get("readOnly")), f"{place}.{key} is only for output")
        check(item, field, document, f"{place}.{key}", is_request)


class Call:
    def __init__(self, verb: str, target: str, data: bytes) -> None:
        url = urlsplit(target)
        matches = ((it, it.path.fullmatch(url.path)) for it in methods() if it.description["httpMethod"] == verb)
        found = next(((method, match) for method, match in matches if match), None)
        if not found:
            raise Malformed(f"no method is at {verb} {url.path}")
        self.method, self.path, self.data = found[0], url.path, data
        self.id: str = self.method.description["id"]
        self.service, *_, self.collection, self.verb = self.id.split(".")
        self.parts = {name: unquote(value) for name, value in found[1].groupdict().items()}
        self.query = dict(parse_qsl(url.query))
        self.is_change = not READING.match(self.verb)
        self.check_parameters()
        self.body: Json = {}
        if "request" in self.method.description and not self.method.is_upload:
            self.body = json.loads(data)
            check(self.body, self.method.description["request"], self.method.document, self.id, is_request=True)
        else:
            require(self.method.is_upload or not data, f"{self.id} takes no body")

    def check_parameters(self) -> None:
        own = self.method.description.get("parameters", {})
        known = self.method.document["parameters"] | own
        for name, value in (self.query | {name: it for name, it in self.parts.items() if name in own}).items():
            require(name in known, f"{self.id} has no parameter {name}")
            # Storage's document leaves out the value that its own method for downloads uses.
            if known[name]["type"] == "string" and (name, value) != ("alt", "media"):
                check(value, known[name], self.method.document, f"{self.id}'s {name}", is_request=True)
        for name, parameter in own.items():
            require(name in self.query or parameter["location"] == "path" or not parameter.get("required"), f"{name} is required")

    def check_reply(self, reply: Json | None) -> None:
        schema = self.method.description.get("response")
        assert (schema is None) == (reply is None), f"the reply to {self.id} is {reply}"
        if schema:
            check(reply, schema, self.method.document, f"the reply to {self.id}", is_request=False)

    def page(self, items: list[Any]) -> tuple[list[Any], Json]:
        """A page may be shorter than was asked for, so these are short."""
        start, size = int(self.query.get("pageToken", 0)), 4
        return items[start : start + size], {"nextPageToken": str(start + size)} if start + size < len(items) else {}

    def listing(self, key: str, items: list[Any]) -> Json:
        page, more = self.page(items)
        return ({key: page} if page else {}) | more
