"""Put the routes together as an OpenAPI 3.1 document."""

import functools
import re
from collections.abc import Iterator, Mapping
from http import HTTPStatus

import msgspec

import rollyard
from hub.openapi import preface
from hub.openapi.components import Components, is_a
from hub.openapi.forms import Schema
from hub.openapi.operations import JSON, Operation, Parameter, Shape
from hub.openapi.routes import SECTIONS


@functools.cache
def encoded() -> bytes:
    return msgspec.json.encode(build())


def build() -> Schema:
    components = Components()
    paths: dict[str, Schema] = {}
    for section in SECTIONS:
        for operation in section.operations:
            described = {"tags": [section.tag], **_operation(operation, components)}
            paths.setdefault(operation.path, {})[operation.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Rollyard", "version": rollyard.__version__, "description": preface.TEXT},
        "servers": [{"url": "/"}],
        "tags": [{"name": tag, "description": description} for tag, description, _ in SECTIONS],
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.named.items())),
            "securitySchemes": preface.SECURITY_SCHEMES,
        },
    }


def _operation(operation: Operation, components: Components) -> Schema:
    parameters = {(p.name, p.place): p for p in _parameters(operation, components)}
    described = {
        "operationId": operation.id,
        "summary": operation.summary,
        "description": operation.description,
        "security": _security(operation),
        "parameters": [_parameter(each, components) for each in parameters.values()],
        "requestBody": operation.body and _body(operation, components),
        "responses": _responses(operation, components),
    }
    return {key: value for key, value in described.items() if value}


def _security(operation: Operation) -> list[Schema]:
    schemes = ["bearer", "apiKey", *["basic"] * operation.path.startswith("/pypi/")]
    return [{name: []} for name in schemes] + ([] if operation.needs_token else [{}])


def _parameters(operation: Operation, components: Components) -> Iterator[Parameter]:
    """A later one takes the place of an earlier one of its name."""
    for name in re.findall(r"{(\w+)}", operation.path):
        yield preface.IN_A_PATH.get(name) or Parameter(name, "path")
    for shape in operation.query:
        query = components.spell_out(shape, "request")
        for name, schema in query["properties"].items():
            yield Parameter(name, "query", schema, required=name in query.get("required", ()))
    yield from operation.parameters


def _parameter(parameter: Parameter, components: Components) -> Schema:
    name, place, shape, description, required = parameter
    schema = components.refer(shape)
    described = {"name": name, "in": place, "required": required or place == "path"}
    return described | {"schema": schema} | ({"description": description} if description else {})


def _body(operation: Operation, components: Components) -> Schema:
    # Other people's protocols have names of their own for things, which would clash with ours.
    describe = components.refer if operation.path.startswith("/api/") else components.spell_out
    content: Schema = {"schema": describe(operation.body, "request")}
    if operation.example:
        content["example"] = operation.example
    return {"required": True, "content": {operation.body_type: content}}


def _responses(operation: Operation, components: Components) -> Schema:
    def response(status: int, description: str, media: Mapping[str, Shape]) -> Schema:
        described: Schema = {"description": description}
        if media:
            described["content"] = {k: {"schema": components.refer(v)} for k, v in media.items()}
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            described["headers"] = preface.RETRY_AFTER
        return described

    success: Mapping[str, Shape] = {
        **({JSON: operation.reply} if operation.reply else {}),
        **operation.media,
    }
    refusal = operation.refusal or {JSON: preface.Error}
    responses = {operation.status: (HTTPStatus(operation.status).phrase, success)}
    for status, meaning in sorted({**_usual_refusals(operation), **operation.others}.items()):
        responses[status] = meaning, refusal if status >= 400 else {}
    return {str(status): response(status, *said) for status, said in responses.items()}


def _usual_refusals(operation: Operation) -> dict[int, str]:
    statuses = [401]
    statuses += [403] * operation.needs_token
    statuses += [404] * bool("{" in operation.path or operation.query)
    statuses += [400, 422] * bool(operation.query or operation.body)
    if operation.body:
        is_a_door = operation.is_on_step_path or not operation.path.startswith("/api/")
        statuses += [413] if is_a_door and is_a(operation.body, msgspec.Struct) else [413, 415]
    return {status: preface.REFUSALS[status] for status in statuses}
