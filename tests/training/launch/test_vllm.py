"""What vLLM is started with. No vLLM runs here."""

import json
import sys
import venv

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from jobs.lifecycle import JobFailed
from tests.training.launch.test_launching import option
from training.runs.launch import vllm
from training.runs.launch.engines import Endpoint
from training.runs.launch.plugins.rollyard_guard import RequireKey
from training.runs.models import Run


@pytest.fixture
def install(tmp_path, settings):
    """Makes an environment that holds only a package's metadata."""

    def install(name, version):
        venv.create(root := tmp_path / "environment", symlinks=True)
        packages = root / "lib/python{}.{}/site-packages".format(*sys.version_info)
        (info := packages / f"{name}-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        settings.VLLM_PYTHON = str(root / "bin/python")

    return install


@pytest.mark.parametrize(
    ("name", "version", "said"), [("vllm", "0.35.0", "vLLM 0.35.0"), ("other", "0.31.0", "no vLLM")]
)
def test_only_the_pinned_version_is_started(install, name, version, said):
    install(name, version)
    with pytest.raises(JobFailed, match=f"has {said}.*vllm=={vllm.VERSION}"):
        vllm.require()


@pytest.mark.parametrize("python", ["", "/no/such/python"])
def test_a_worker_without_it_names_the_setting(settings, python):
    settings.VLLM_PYTHON = python
    with pytest.raises(JobFailed, match="ROLLYARD_VLLM_PYTHON"):
        vllm.require()


@pytest.mark.slow
def test_a_run_on_gpus_has_it_and_a_trainer_process_on_each(launch, install, settings):
    install("vllm", f"{vllm.VERSION}+cu129")
    settings.VLLM_OPTIONS = ["--gpu-memory-utilization", "0.5"]
    launched = launch("end('out_of_memory', 'No room.')", gpus=2, plan={"lora_rank": 20})
    assert launched.ended().error.startswith("No room. The operator can give vLLM less")
    engine, trainer = launched.given("engine"), launched.given("trainer")
    assert engine["arguments"][0] == settings.VLLM_PYTHON
    assert engine["arguments"][-2:] == settings.VLLM_OPTIONS
    assert option(engine, "--logprobs-mode") == "processed_logprobs"
    assert option(engine, "--max-lora-rank") == "32"
    assert engine["variables"]["VLLM_API_KEY"] == trainer["variables"]["ROLLYARD_ENGINE_KEY"]
    assert "VLLM_SERVER_DEV_MODE" not in engine["variables"]
    assert {each["variables"]["CUDA_VISIBLE_DEVICES"] for each in (engine, trainer)} == {"0,1"}
    assert {"--nproc-per-node=2", "--master-addr=127.0.0.1"} <= set(trainer["arguments"])
    assert option(trainer, "--engine") == "vllm"


@pytest.mark.parametrize(
    ("size", "gpus", "shards", "copies"), [(1, 4, 1, 4), (16, 4, 4, 1), (16, 6, 2, 3)]
)
def test_a_large_model_is_split_by_whole_heads_and_a_small_one_copied(
    base, size, gpus, shards, copies, monkeypatch
):
    monkeypatch.setattr(vllm, "LARGEST_COPY", 8)
    (base / "model.safetensors").write_bytes(bytes(size))
    (base / "config.json").write_text(json.dumps({"text_config": {"num_key_value_heads": 4}}))
    run, endpoint = Run(base="large", settings={}), Endpoint.on("127.0.0.1")
    given = {"arguments": vllm.program(run, base.parent, endpoint, ["0"] * gpus).command}
    assert option(given, "--tensor-parallel-size") == str(shards)
    assert option(given, "--data-parallel-size") == str(copies)


def test_its_guard_asks_for_the_key_on_every_route(monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "right")
    route = Route("/pause", lambda request: PlainTextResponse("Paused."))
    with TestClient(RequireKey(Starlette(routes=[route]))) as client:
        for headers in {}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}:
            assert client.get("/pause", headers=headers).status_code == 401
        assert client.get("/pause", headers={"Authorization": "Bearer right"}).text == "Paused."
