"""docker-compose.yml as Compose renders it, and the secrets that it has made. No engine runs."""

import json
import re
import ssl
from urllib.parse import urlsplit

import pytest

from hub import production, secretfiles
from hub.compose import passwords
from tests.compose.stacks import Stack
from tests.hubs import ROOT
from training.runs.launch import vllm

SANDBOXING = {"web", "node", "worker", "gpu-worker"}
BACKING = {"postgres", "redis", "s3"}
needs_compose = pytest.mark.services


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return Stack(tmp_path_factory.mktemp("stack"))


@pytest.fixture(scope="module")
def services(stack):
    return stack.services("--profile", "gpu")


def published(services):
    ports = [(name, port) for name in services for port in services[name].get("ports", [])]
    return [(name, p["host_ip"], p["published"], p["target"]) for name, p in ports]


def write_secrets(folder):
    for service in ("hub", *BACKING):
        (folder / service).mkdir(parents=True, exist_ok=True)
    passwords.write_all(folder)
    return {str(path.relative_to(folder)): path.read_text().strip() for path in folder.glob("*/*")}


@needs_compose
def test_one_port_is_published_on_loopback(services):
    assert published(services) == [("web", "127.0.0.1", "8000", 8000)]
    assert all(list(services[name]["networks"]) == ["backing"] for name in BACKING)


@needs_compose
def test_settings_in_the_env_file_reach_every_node_and_move_the_port(tmp_path):
    stack = Stack(tmp_path)
    (stack.folder / ".env").write_text("ROLLYARD_PORT=9000\nROLLYARD_SIGNUP=open\n")
    services = stack.services("--profile", "gpu")
    assert published(services) == [("web", "127.0.0.1", "9000", 8000)]
    for name in (*SANDBOXING, "scheduler"):
        given = services[name]["environment"]
        assert (given["ROLLYARD_SIGNUP"], given["ROLLYARD_PORT"]) == ("open", "8000")
        assert given["ROLLYARD_PUBLIC_URL"] == "http://127.0.0.1:9000"


@needs_compose
def test_nothing_is_privileged_and_only_sandboxes_relax_the_profiles(services):
    assert re.search(r"^USER [1-9]", (ROOT / "Dockerfile").read_text(), re.M)
    for name, service in services.items():
        assert "build" in service or service["user"] not in ("root", "0")
        assert (service["cap_drop"], service["read_only"]) == (["ALL"], True)
        assert not {"privileged", "cap_add", "network_mode", "pid"} & set(service)
        assert {volume["type"] for volume in service["volumes"]} == {"volume"}
        assert (service["security_opt"] != ["no-new-privileges:true"]) == (name in SANDBOXING)


@needs_compose
def test_images_are_pinned_and_all_that_stays_up_has_a_health_check(services):
    for service in services.values():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"])
        assert service["restart"] == "no" or service["healthcheck"]["test"]


@needs_compose
def test_no_variable_holds_a_secret_and_each_file_that_is_named_is_made(services, tmp_path):
    made = write_secrets(tmp_path)
    for name in (*SANDBOXING, *BACKING):
        service = services[name]
        for variable in set(service.get("environment", {})) - {"AWS_ACCESS_KEY_ID"}:
            assert not secretfiles.SECRET.fullmatch(variable) and not variable.endswith("PASSWORD")
        (mount,) = [v for v in service["volumes"] if v["target"] == "/run/secrets"]
        folder = mount["source"].removesuffix("-secrets")
        named = re.findall(r"/run/secrets/([\w.-]+)", json.dumps(service))
        assert named and {f"{folder}/{file}" for file in named} <= set(made)


@needs_compose
def test_only_the_gpu_profile_asks_for_gpus_or_builds_their_image(stack, services):
    plain = stack.services()
    assert set(services) - set(plain) == {"gpu-worker"}
    assert {service["build"]["target"] for service in plain.values() if "build" in service} == {
        "hub"
    }
    worker = services["gpu-worker"]
    assert worker["build"]["target"] == "gpu"
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_the_image_has_the_vllm_that_a_worker_accepts():
    assert re.findall(r"vllm==(\S+)", (ROOT / "Dockerfile").read_text()) == [vllm.VERSION]


def test_secrets_are_new_for_each_stack_and_kept_at_each_start(tmp_path):
    first, again = write_secrets(tmp_path / "one"), write_secrets(tmp_path / "one")
    other = write_secrets(tmp_path / "other")
    assert all(first[name] != other[name] for name in first)
    assert {name for name in first if first[name] != again[name]} == {"s3/grpc.pem"}
    assert not production.is_weak(first["hub/secret-key"])
    assert urlsplit(first["hub/database-url"]).password == first["postgres/password"]
    assert urlsplit(first["hub/redis-url"]).password == first["redis/password"]
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tmp_path / "one/s3/grpc.pem")
