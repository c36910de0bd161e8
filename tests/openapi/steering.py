"""Hooks for schemathesis, which runs in a process of its own.

Made-up names and ids would earn nothing but 404s. So most requests are crossed with a sample that
is known to succeed, which leaves a few wild values for the code behind the look-ups to meet.
"""

import collections
import json
import os
import random
import re
from urllib.parse import quote

import django
import schemathesis
from urllib3 import encode_multipart_formdata

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.openapi.samples import MODELS, Samples  # noqa: E402

STAGE = json.loads(os.environ["FUZZING_STAGE"])
samples = Samples(**STAGE["samples"])
dice = random.Random(STAGE["seed"])
# The tokens that were there first: one of them is the one in use.
SPARED = {str(token["id"]) for token in samples.user.get("tokens")["results"]}
_nodes = samples.user.http.get("/api/v1/nodes", headers=samples.of("list_nodes", "").headers)
RUNNING_NODES = [node["name"] for node in _nodes.json()["results"] if node["state"] == "serving"]
started, visited = collections.deque(), set()


@schemathesis.hook
def before_call(context, case, kwargs):
    id = case.operation.definition.raw["operationId"]
    is_as_documented = case.method.upper() == case.operation.method.upper()
    if (
        is_as_documented and id not in visited
    ):  # This shows that nothing before it has spoilt the stage.
        visited.add(id)
        _replace(case, samples.of(id, case.operation.path))
    elif is_as_documented and dice.random() < 0.85:
        _cross(case, samples.of(id, case.operation.path))
    _keep_sight(case)
    _keep_to_the_scripted_model(case)
    if isinstance(case.body, dict) and tuple in map(type, case.body.values()):
        _encode_files(case)


@schemathesis.hook
def after_call(context, case, response):
    id = case.operation.definition.raw["operationId"]
    with open(STAGE["tally"], "a") as tally:  # noqa: PTH123
        print(id, response.status_code, file=tally)
    if response.status_code == 201 and case.operation.tags == ["Playing"]:
        reply = response.json()
        started.extend(episode["id"] for episode in reply.get("episodes", [reply]))
    if response.status_code == 201 and id == "start_evaluation":  # It may be of any size.
        samples.user.http.post(f"/api/v1/evaluations/{response.json()['id']}/cancel")
    if response.status_code == 201 and id == "start_audit":  # It may hold any rate.
        samples.user.http.post(f"/api/v1/jobs/{response.json()['audit']['id']}/cancel")
    if response.status_code == 200 and id == "ors_create":
        started.append(quote(response.json()["sid"], safe=""))
    if session := response.headers.get("mcp-session-id"):  # `eager` may have started its episode.
        samples.user.http.delete(response.request.url, headers={"Mcp-Session-Id": session[0]})
    while len(started) > 4:  # Or the hub would soon be full, and refuse everything alike.
        samples.user.http.post(f"/api/v1/episodes/{started.popleft()}/close")


@schemathesis.check
def refusals_have_a_hint(context, response, case):
    if 400 <= response.status_code < 500 and case.path.startswith("/api/v1/"):
        assert response.json()["hint"].strip(), "The refusal has no hint"


def _replace(case, sample):
    case.path_parameters, case.query = sample.path, sample.query
    case.headers.clear()
    case.headers.update(sample.headers)
    if sample.body is not None:
        (case.media_type,) = case.operation.definition.raw["requestBody"]["content"]
        case.body = sample.body


def _cross(case, sample):
    case.path_parameters |= _some(sample.path, 0.9)
    case.headers.update(_some(sample.headers, 0.95))
    case.query = sample.query | _some(case.query, dice.choice([0.1, 0.3, 1]))
    case.body = _crossed(sample.body, case.body, dice.choice([0.1, 0.3, 0.6]))


def _crossed(good, wild, share):
    if isinstance(good, dict) and isinstance(wild, dict):
        return good | {k: _crossed(good.get(k), v, share) for k, v in _some(wild, share).items()}
    if good and isinstance(good, list) and isinstance(wild, list):
        return good + [_crossed(dice.choice(good), item, 0.6) for item in wild]
    if isinstance(good, tuple):  # A file. Its name decides which reader gets the wild bytes.
        return good[0], _as_bytes(wild)
    return wild


def _encode_files(case):
    """schemathesis would name each file after its field."""
    parts = [
        (_as_bytes(name).decode(errors="replace"), each if type(each) is tuple else _as_bytes(each))
        for name, value in case.body.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    case.body, case.headers["Content-Type"] = encode_multipart_formdata(parts)


def _as_bytes(value):
    value = getattr(value, "data", value)
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")


def _keep_sight(case):
    """Withhold the few requests after which all the others would be refused, or wait."""
    path = case.path_parameters
    if "/tokens/" in case.path and str(path.get("id")).lstrip("0") in SPARED:
        path["id"] = 0
    if "/members/" in case.path and path.get("name") == samples.user.name:
        path["name"] = samples.colleague
    if re.search("/yank|/secrets/", case.path) and path.get("name") == "quiz":
        path["name"] = "kit"
    if "/models/" in case.path and path.get("name") in MODELS.values():
        path["name"] = "none"
    if "node" in path and path["node"] in RUNNING_NODES:
        path["node"] = samples.node
    config = case.body.get("config") if isinstance(case.body, dict) else None
    if isinstance(config, dict) and type(config.get("tool_delay_seconds")) in (int, float):
        config["tool_delay_seconds"] = min(config["tool_delay_seconds"], 0.01)


def _keep_to_the_scripted_model(case):
    """The hub looks up a model's or a webhook's address, and calls it, so none is made up."""
    is_called = "/model" in case.path or "/webhooks" in case.path
    if is_called and isinstance(case.body, dict) and "url" in case.body:
        case.body["url"] = samples.model_url


def _some(values, share):
    return {name: value for name, value in values.items() if dice.random() < share}
