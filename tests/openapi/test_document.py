"""The OpenAPI document: valid, whole, and true of real replies."""

import re

import httpx
import pytest
from drf_spectacular.generators import EndpointEnumerator
from drf_spectacular.validation import validate_schema
from jsonschema import Draft202012Validator

from episodes.doors.ors import door as ors
from episodes.doors.rest import door as rest
from hub.openapi import document
from tests.hub import rights
from tests.openapi import documents, samples


@pytest.fixture(scope="module")
def nobody(hub):
    with httpx.Client(base_url=hub.url, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def published(nobody):
    return documents.closed(nobody.get("/api/v1/schema/").raise_for_status().json())


def routes(described):
    return {f"{method} {path}" for method, path, _ in documents.operations(described)}


def mistakes(described, operation, response):
    """How a reply differs from what the document says of it."""
    if (promised := operation["responses"].get(str(response.status_code))) is None:
        return [f"{response.status_code} is not documented"]
    kind, content = response.headers.get("Content-Type", "").split(";")[0], promised.get("content")
    if bool(content) != bool(response.content) or (content and kind not in content):
        return [f"{kind} is not documented"]
    if kind != "application/json":
        return []
    schema = content[kind]["schema"] | {"components": described["components"]}
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    return [f"{e.json_path}: {e.message}" for e in validator.iter_errors(response.json())]


def test_it_is_valid_and_a_client_can_be_generated_from_it(capsys):
    described = document.build()
    validate_schema(described)
    assert not capsys.readouterr().err  # Where drf-spectacular says that it had to guess.
    ids = [operation["operationId"] for *_, operation in documents.operations(described)]
    assert len(set(ids)) == len(ids) and all(map(str.isidentifier, ids))
    names = set(re.findall(r'"#/components/schemas/([^"]+)"', document.encoded().decode()))
    assert names == set(described["components"]["schemas"])
    assert all(map(str.isalnum, names))


def test_it_has_every_route_and_no_other():
    served = {f"{method} {path}" for path, _, method, _ in EndpointEnumerator().get_api_endpoints()}
    # The index's views are Django's own, which do not say what methods they take.
    index = {re.sub(r"<(\w+)>", r"{\1}", route) for route in rights.RIGHTS if " pypi/" in route}
    served |= {route.replace(" ", " /") for route in index}
    served -= {f"POST /pypi/{{owner}}{alias}" for alias in ("", "/legacy", "/legacy/")}
    served |= {f"{method} /{name}" for name, (method, _) in ors.ROUTES.items()}
    served |= {f"POST /api/v1/{path}" for path in rest.ROUTES}
    served |= {f"{method} /mcp/{{owner}}/{{name}}" for method in ("POST", "GET", "DELETE")}
    assert routes(document.build()) == served | {"GET /health", "GET /metrics"}


@pytest.mark.slow
def test_every_route_answers_as_it_says(hub, nobody, outsider, published, scripted, tmp_path):
    user = hub.add_user("tourist")
    prepared = samples.prepare(user, outsider.name, tmp_path / "diary", scripted)
    made, found = samples.Samples(**prepared), []
    for method, path, operation in documents.operations(published):
        values, query, headers, body = made.of(operation["operationId"], path)
        files = {name: value for name, value in (body or {}).items() if type(value) is tuple}
        fields = {name: value for name, value in (body or {}).items() if name not in files}
        sent = {"files": files, "data": fields} if files else {"json": body}
        tokenless = {name: value for name, value in headers.items() if name != "Authorization"}
        as_nobody, response = (
            client.request(method, path.format(**values), params=query, headers=own, **sent)
            for client, own in ((nobody, tokenless), (user.http, headers))
        )
        problems = mistakes(published, operation, response)
        problems += mistakes(published, operation, as_nobody)
        if not response.is_success:
            problems.append(response.text)
        if {} not in operation["security"] and as_nobody.status_code != 401:
            problems.append("it needs no token")
        found += [f"{method} {path}: {problem}" for problem in problems]
    listing = published["paths"]["/api/v1/episodes"]["get"]  # By now it has episodes of every kind.
    found += mistakes(published, listing, user.http.get("/api/v1/episodes?player=tourist"))
    for episode in user.get("episodes", status="running", player=user.name)["results"]:
        user.http.post(f"/api/v1/episodes/{episode['id']}/close")
    for run in user.get("training")["results"]:
        user.http.post(f"/api/v1/jobs/{run['job']}/cancel")
    hub.query("DELETE FROM nodes_node WHERE name = ?", made.node)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("ending", ["finished", "failed"])
def test_it_is_true_of_an_episode_that_has_ended(admin, workbench, published, ending):
    episode = admin.start(workbench)
    reward = "1" if ending == "finished" else "nan"
    last = episode.post(seq=0, tool="pay", input={"reward": reward, "finished": True})
    assert last.json()["status"] == ending
    replies = [("post", "/steps", last), ("post", "/steps", episode.post(seq=1, text="More."))]
    for below in ("", "/steps", "/reward", "/download"):
        replies.append(("get", below, admin.http.get(episode.path + below)))
    for method, below, response in replies:
        operation = published["paths"][f"/api/v1/episodes/{{id}}{below}"][method]
        assert not mistakes(published, operation, response)


def test_an_episode_that_fails_as_mcp_connects_is_an_answer(admin, workbench, published):
    address = f"/mcp/{workbench}?split=broken&index=0&eager=true"
    response = admin.http.post(address, json=samples.rpc("initialize"))
    assert response.status_code == 200
    assert response.json()["error"]["data"]["code"] == "episode_failed"
    assert not mistakes(published, published["paths"]["/mcp/{owner}/{name}"]["post"], response)


# Short by nature, or a ranking that means nothing in part. Their `next` is always null.
WHOLE_LISTS = {
    "benchmarks/{id}/leaderboard",
    "environments/{owner}/{name}/leaderboard",
    "environments/{owner}/{name}/reviews/queue",
    "environments/{owner}/{name}/secrets",
    "nodes",
    "suites/{owner}/{suite}/leaderboard",
    "training/devices",
    "training/queue",
    "training/{id}/evaluations",
}


def test_every_list_is_paged_in_the_same_way(published):
    shapes, unpaged = published["components"]["schemas"], set()
    for method, path, operation in documents.operations(published):
        if method != "GET" or not path.startswith("/api/v1/"):
            continue
        content = operation["responses"].get("200", {}).get("content", {})
        reply = content.get("application/json", {}).get("schema", {})
        reply = shapes.get(reply.get("$ref", "").rpartition("/")[2], reply)
        assert reply.get("type") != "array", path
        taken = {each["name"] for each in operation.get("parameters", [])}
        is_paged = "limit" in taken and len(taken & {"cursor", "start"}) == 1
        if "next" in reply.get("properties", {}) and not is_paged:
            unpaged.add(path.removeprefix("/api/v1/"))
    assert unpaged == WHOLE_LISTS
