"""What a worker offers to training runs. Finding out imports nothing of PyTorch."""

import csv
import importlib.util
import os
import subprocess
from typing import Literal

from django.conf import settings
from msgspec import Struct

from nodes import addresses
from rollyard import HubError

Kind = Literal["gpu", "cpu"]

TRAIN_EXTRA = ("torch", "transformers", "trl", "peft", "accelerate")
PATIENCE_SECONDS = 20
_FIND_VLLM = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('vllm'))"


class Device(Struct, frozen=True):
    # Unique in the hub. A GPU's is its UUID, so two nodes on one machine never both use it.
    key: str
    kind: Kind
    # What CUDA_VISIBLE_DEVICES calls a GPU, in the order of the PCI bus.
    number: str
    name: str = ""
    memory_mb: int | None = None


class Equipment(Struct, frozen=True):
    devices: list[Device]
    has_trainer: bool
    has_vllm: bool
    address: str


def find() -> Equipment:
    slots = [_numbered("cpu", str(number)) for number in range(settings.CPU_SLOTS)]
    has_trainer = all(map(importlib.util.find_spec, TRAIN_EXTRA))
    return Equipment(_gpus() + slots, has_trainer, _has_vllm(), addresses.of_worker())


def _gpus() -> list[Device]:
    if settings.GPUS.lower() == "none":
        return []
    installed = _installed()
    by_name = {name: gpu for gpu in installed for name in (gpu.number, gpu.key)}
    if settings.GPUS:
        chosen = [by_name.get(name) or _unseen(name, installed) for name in _listed(settings.GPUS)]
    elif (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        chosen = [by_name[name] for name in _listed(visible) if name in by_name]
    else:
        chosen = installed
    return list(dict.fromkeys(chosen))


def _listed(names: str) -> list[str]:
    return names.replace(",", " ").split()


def _unseen(name: str, installed: list[Device]) -> Device:
    """A part of a GPU is taken on trust, as is any number where nvidia-smi says nothing."""
    if name.startswith("MIG-") and len(name) < 100:
        return Device(name, "gpu", name)
    if name.isascii() and name.isdigit() and len(name) < 4 and not installed:
        return _numbered("gpu", str(int(name)))
    known = ",".join(gpu.number for gpu in installed) or "0,1"
    detail = f"ROLLYARD_GPUS names {name[:100]!r}, which is no GPU of this machine."
    raise HubError(422, "invalid", detail, f"List their numbers, such as {known}, or write none.")


def _numbered(kind: Kind, number: str) -> Device:
    return Device(f"{settings.NODE_NAME}/{kind}/{number}", kind, number)


def _installed() -> list[Device]:
    query = "--query-gpu=uuid,index,name,memory.total", "--format=csv,noheader,nounits"
    rows = csv.reader((_output("nvidia-smi", *query) or "").splitlines(), skipinitialspace=True)
    return [
        Device(key, "gpu", number, name, int(memory) if memory.isdigit() else None)
        for key, number, name, memory in (row for row in rows if len(row) == 4)
    ]


def _has_vllm() -> bool:
    python = settings.VLLM_PYTHON
    return bool(python) and _output(python, "-I", "-c", _FIND_VLLM) is not None


def _output(*command: str) -> str | None:
    """None if the program is missing, fails or hangs."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
