"""Reads a request by the service models that botocore ships, and refuses whatever they do not describe."""

import json
import re
from dataclasses import dataclass, field
from email.message import Message
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import botocore.session
from botocore.model import OperationModel, ServiceModel, Shape
from botocore.validate import ParamValidator

MODELS = {"elasticloadbalancing": "elbv2", "servicequotas": "service-quotas"}
READING = ("Describe", "Get", "List", "Simulate")


@dataclass
class Answer:
    body: bytes
    status: int = 200


class Refusal(Exception):
    def __init__(self, code: str, message: str = "", status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status

    def answer(self, service: str) -> Answer:
        error = f"<Error><Code>{self.code}</Code><Message>{escape(self.message)}</Message></Error>"
        forms = {
            "ec2": f"<Response><Errors>{error}</Errors></Response>",
            "s3": error,
            "servicequotas": json.dumps({"__type": self.code, "Message": self.message}),
        }
        return Answer(forms.get(service, f"<ErrorResponse>{error}</ErrorResponse>").encode(), self.status)


class Malformed(Refusal):
    """The caller's own fault, which fails the test even if the caller gets over it."""


@dataclass
class Call:
    method: str
    target: str
    headers: Message
    body: bytes
    service: str
    action: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def is_change(self) -> bool:
        return not self.action.startswith(READING)

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    def has_parameter(self, name: str) -> bool:
        """Whether its action takes one of this name."""
        return name in service_model(self.service).operation_model(self.action).input_shape.members

    def read(self) -> None:
        model = service_model(self.service)
        reader = {"json": read_json, "rest-xml": read_rest}.get(model.resolved_protocol, read_form)
        operation, self.parameters = reader(model, self)
        self.action = operation.name
        if operation.input_shape:
            report = ParamValidator().validate(self.parameters, operation.input_shape)
            if report.has_errors():
                raise Malformed("ValidationError", f"{self.action}: {report.generate_report()}")


@cache
def service_model(service: str) -> ServiceModel:
    return botocore.session.get_session().get_service_model(MODELS.get(service, service))


def scalar(shape: Shape, text: str) -> Any:
    if shape.type_name == "boolean":
        return {"true": True, "false": False}.get(text, text)
    is_number = shape.type_name in ("integer", "long")
    size = int(text) if is_number else len(text)
    if size > shape.metadata.get("max", size) or text not in shape.metadata.get("enum", [text]):
        raise Malformed("ValidationError", f"{text!r} is no {shape.name}")
    return size if is_number else text


def read_json(model: ServiceModel, call: Call) -> tuple[OperationModel, dict[str, Any]]:
    prefix, _, action = call.headers["x-amz-target"].partition(".")
    if prefix != model.metadata["targetPrefix"]:
        raise Malformed("UnknownOperationException", prefix)
    return model.operation_model(action), json.loads(call.body)


def read_form(model: ServiceModel, call: Call) -> tuple[OperationModel, dict[str, Any]]:
    form, is_ec2 = dict(parse_qsl(call.body.decode(), keep_blank_values=True)), call.service == "ec2"

    def take(shape: Shape, key: str) -> Any:
        if key and not any(it == key or it.startswith(key + ".") for it in form):
            return None
        if shape.type_name == "structure":
            fields = {name: take(it, f"{key}.{wire_name(name, it)}".lstrip(".")) for name, it in shape.members.items()}
            return {name: value for name, value in fields.items() if value is not None}
        if shape.type_name == "list":
            items: list[Any] = []
            while (item := take(shape.member, f"{key}{'' if is_ec2 else '.member'}.{len(items) + 1}")) is not None:
                items.append(item)
            return items
        return scalar(shape, form.pop(key))

    def wire_name(name: str, shape: Shape) -> str:
        name = shape.serialization.get("queryName") or shape.serialization.get("name", name)
        return name[0].upper() + name[1:]

    operation, version = model.operation_model(form.pop("Action")), form.pop("Version")
    parameters = take(operation.input_shape, "") if operation.input_shape else {}
    if form or version != model.api_version:
        raise Malformed("UnknownParameter", f"{operation.name} of {version} does not take {list(form)}")
    return operation, parameters


def read_rest(model: ServiceModel, call: Call) -> tuple[OperationModel, dict[str, Any]]:
    url = urlsplit(call.target)
    query, readings = dict(parse_qsl(url.query, keep_blank_values=True)), []
    for operation in map(model.operation_model, model.operation_names):
        template, _, fixed = operation.http["requestUri"].partition("?")
        pattern = re.sub(r"{(\w+)(\+?)}", lambda it: f"(?P<{it[1]}>{'.' if it[2] else '[^/]'}+)", template.rstrip("/"))
        path, marks = re.fullmatch(pattern, url.path.rstrip("/")), dict(parse_qsl(fixed, keep_blank_values=True))
        if operation.http["method"] != call.method or not path or not marks.items() <= query.items():
            continue
        shape, rest = operation.input_shape, {key: query[key] for key in query.keys() - marks.keys()}
        places = {"uri": {key: unquote(it) for key, it in path.groupdict().items()}, "querystring": rest}
        parameters, is_whole = {}, True
        for name, member in shape.members.items():
            if place := member.serialization.get("location"):
                key = member.serialization.get("name", name)
                text = places[place].pop(key, None) if place in places else call.headers.get(key)
                is_whole &= text is not None or name not in shape.required_members
                parameters |= {} if text is None else {name: scalar(member, text)}
        if is_whole and not rest:
            readings.append((operation, parameters))
    if len(readings) != 1:
        raise Malformed("InvalidRequest", f"{call.method} {call.target} is {[it.name for it, _ in readings]}")
    operation, parameters = readings[0]
    shape = operation.input_shape
    payload = shape.serialization.get("payload")
    if call.body and not operation.has_streaming_input:
        body_shape, root = shape.members[payload] if payload else shape, ElementTree.fromstring(call.body)
        if root.tag != f"{{{body_shape.serialization['xmlNamespace']['uri']}}}{body_shape.serialization['name']}":
            raise Malformed("MalformedXML", root.tag)
        parameters |= {payload: read_xml(body_shape, root)} if payload else read_xml(body_shape, root)
    return operation, parameters


def read_xml(shape: Shape, element: ElementTree.Element) -> Any:
    if shape.type_name == "list":
        return [read_xml(shape.member, child) for child in element]
    if shape.type_name != "structure":
        return scalar(shape, element.text or "")
    members = {member.serialization.get("name", name): (name, member) for name, member in shape.members.items()}
    fields = {}
    for child in element:
        if (tag := child.tag.rpartition("}")[2]) not in members:
            raise Malformed("MalformedXML", f"{shape.name} has no {tag}")
        name, member = members[tag]
        fields[name] = read_xml(member, child)
    return fields
