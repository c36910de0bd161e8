"""What this node would offer to training runs."""

from django.conf import settings

from hub.doctor.findings import Finding
from nodes import equipment
from nodes.models import Role
from rollyard import HubError
from training.runs.queue import joining, workers


def training() -> Finding | None:
    if Role.WORKER not in settings.NODE_ROLES:
        return None
    try:
        found = equipment.find()
    except HubError as error:
        return Finding("blocking", error.detail, error.hint)
    gpus = [f"{each.number} {each.name}".strip() for each in found.devices if each.kind == "gpu"]
    named = f"{workers.in_words('gpu', len(gpus))} ({', '.join(gpus)})" if gpus else "no GPU"
    has = f"This worker has {named} and {workers.in_words('cpu', settings.CPU_SLOTS)}"
    if not found.has_trainer:
        return Finding(
            "note", f"{has}, and cannot train without the `train` extra.", joining.INSTALL
        )
    if gpus and not found.has_vllm:
        remedy = "Install it in a virtual environment of its own, and set ROLLYARD_VLLM_PYTHON."
        return Finding("warning", f"{has}, and cannot train on a GPU without vLLM.", remedy)
    return Finding("ok", f"{has}, with the `train` extra{' and vLLM' * found.has_vllm}.")
