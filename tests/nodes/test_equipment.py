"""nvidia-smi is a script here, which prints what the real one documents."""

import sys

import pytest

from hub.doctor import devices
from nodes import equipment, presence
from nodes.models import Node
from rollyard import HubError

LISTING = "GPU-aaa, 0, NVIDIA H100 80GB HBM3, 81559\nGPU-bbb, 1, NVIDIA GB10, [N/A]\n"


@pytest.fixture
def smi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(output=LISTING, status=0):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{output}'\nexit {status}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def gpus():
    return [(each.key, each.number) for each in equipment.find().devices if each.kind == "gpu"]


def test_a_worker_declares_what_nvidia_smi_lists_and_one_cpu_slot(db, smi):
    smi()
    with presence.joined():
        declared = Node.objects.get().equipment["devices"]
    assert [(each["kind"], each["name"], each["memory_mb"]) for each in declared] == [
        ("gpu", "NVIDIA H100 80GB HBM3", 81559),
        ("gpu", "NVIDIA GB10", None),
        ("cpu", "", None),
    ]


def test_a_node_that_is_no_worker_declares_nothing(db, settings):
    settings.NODE_ROLES = ["web"]
    with presence.joined():
        assert Node.objects.filter(equipment__isnull=True).exists()


def test_a_missing_or_broken_driver_means_no_gpus(smi, settings):
    assert gpus() == []
    smi("NVIDIA-SMI has failed", 9)
    assert gpus() == []
    settings.GPUS = "3"
    assert gpus() == [(f"{settings.NODE_NAME}/gpu/3", "3")]


@pytest.mark.parametrize(
    ("setting", "visible", "found"),
    [
        ("None", None, []),
        ("1, GPU-bbb", "0", [("GPU-bbb", "1")]),
        ("MIG-ccc", None, [("MIG-ccc", "MIG-ccc")]),
        ("", "1", [("GPU-bbb", "1")]),
        ("", "", []),
        ("", "-1", []),
    ],
)
def test_the_operator_chooses_among_them(smi, settings, monkeypatch, setting, visible, found):
    smi()
    settings.GPUS = setting
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus() == found


@pytest.mark.parametrize("setting", ["2", "all", "0-1", "²"])
def test_a_gpu_that_the_machine_lacks_is_refused(smi, settings, setting):
    smi()
    settings.GPUS = setting
    with pytest.raises(HubError, match="such as 0,1"):
        equipment.find()
    assert devices.training().severity == "blocking"


def test_the_doctor_says_what_a_worker_has_and_lacks(smi, settings, monkeypatch):
    smi()
    monkeypatch.setattr(equipment, "TRAIN_EXTRA", ["no_such_module"])
    assert devices.training().detail == (
        "This worker has 2 GPUs (0 NVIDIA H100 80GB HBM3, 1 NVIDIA GB10) and 1 CPU slot, "
        "and cannot train without the `train` extra."
    )
    monkeypatch.setattr(equipment, "TRAIN_EXTRA", ["json"])
    for settings.VLLM_PYTHON in "", "/no/such/python", sys.executable:
        assert devices.training().detail.endswith("without vLLM.")
    settings.GPUS = "none"
    assert devices.training().severity == "ok"
