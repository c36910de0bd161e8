"""What the hub serves: the OpenAPI document, the protocols that it leaves to others, and pages."""

import inspect
import re

from django.apps import apps
from django.urls import get_resolver

from episodes.doors.mcp import door, versions
from episodes.doors.ors.door import ROUTES
from hub.openapi import document
from tests.promises.surface.facts import REQUIRED
from tests.promises.surface.schemas import Schemas

# The document has the first three. The rest are pieces that a page's script fetches.
NOT_PAGES = re.compile(r"^/(api|v1|pypi)/|/(progress|log|chart)/$|^/episodes/\*/(steps|usage)/")


def openapi(described=None):
    described = described or document.build()
    schemas = Schemas(described["components"]["schemas"])
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            _add_operation(schemas, f"{method.upper()} {path}", operation)
    # A shape's fields are enough to say that it is an object.
    return {k: v for k, v in schemas.facts.items() if v != {"object"} or "." in k}


def _add_operation(schemas, route, operation):
    facts = schemas.facts
    facts[route] = {operation["operationId"], *operation["responses"]}
    facts[route] |= {scheme for each in operation["security"] for scheme in each or ["anonymous"]}
    facts[route] -= {"bearer", "apiKey"}  # Every operation takes those.
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path" or "enum" in parameter["schema"]:
            name = f"{route} {parameter['in']}:{parameter['name']}"
            schemas.add(name, parameter["schema"], "request")
            facts[name] |= {REQUIRED} if parameter["required"] else set()
    for media, content in operation.get("requestBody", {}).get("content", {}).items():
        schemas.add(name := f"{route} body", content["schema"], "request")
        facts[name] |= {REQUIRED, media} - {"application/json"}
    for status, response in operation["responses"].items():
        for media, content in response.get("content", {}).items():
            name = f"{route} {status} {media}".removesuffix(" application/json")
            if status >= "400":  # One line will do for all of an operation's refusals.
                name = name.replace(f" {status}", " refusal")
            schemas.add(name, content["schema"], "reply")
    if facts.get(f"{route} refusal") == {"Error"}:
        del facts[f"{route} refusal"]


def protocols():
    facts = {f"ors /{name}": {method} for name, (method, _) in ROUTES.items()}
    facts["mcp versions"] = set(versions.ALL)
    facts["mcp methods"] = set(door.SESSIONLESS)
    if apps.is_installed("recordings"):
        from recordings.door import COUNTING, WIRES

        facts |= {f"recording /{route}": {"POST"} for route in (*WIRES, COUNTING)}
    return facts


def pages():
    """The addresses that a link can lead to. Forms post to others, which are internal."""
    found = (route for route, view in _walk(get_resolver().url_patterns) if _takes_get(view))
    addresses = (re.sub(r"<[^>]+>", "*", route) for route in found)
    return {address: set() for address in addresses if not NOT_PAGES.search(address)}


def _walk(patterns, prefix="/"):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            yield from _walk(each.url_patterns, f"{prefix}{each.pattern}")
        else:
            yield f"{prefix}{each.pattern}", each.callback


def _takes_get(view):
    while inspect.isfunction(view):
        if allowed := inspect.getclosurevars(view).nonlocals.get("request_method_list"):
            return "GET" in allowed
        view = getattr(view, "__wrapped__", None)
    return True
