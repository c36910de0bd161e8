"""What each program is given of the worker's environment. Nothing else of it reaches them."""

import os
import re
from pathlib import Path

from django.conf import settings

_PLAIN = r"PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|LD_LIBRARY_PATH|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)"
PYTHON = r"PYTHONPATH|PYTHONDONTWRITEBYTECODE|PYTHONPYCACHEPREFIX"
COMPUTING = r"CC|CXX|(CUDA|NVIDIA|NCCL|GLOO|FI|OMP|MKL|KMP|TRITON|PYTORCH|TORCH[A-Z]*)_\w+"
CACHE = r"HF_HOME|HF_HUB_CACHE"
DOWNLOADING = r"HF_\w+|(?i:(HTTPS?|ALL|NO)_PROXY)|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE"

_ALWAYS = {
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    # Or a process that names itself, as vLLM's do, writes over the mark by which strays are found.
    "SPT_NOENV": "1",
}
THREADS_A_GPU = 1
# A socket's path has 107 bytes at most, and vLLM's names take 37.
LONGEST_TEMPORARY_FOLDER = 64


def inherited(*patterns: str) -> dict[str, str]:
    wanted = re.compile("|".join([_PLAIN, *patterns]))
    return {name: value for name, value in os.environ.items() if wanted.fullmatch(name)} | _ALWAYS


def threads() -> int:
    """For each CPU slot."""
    cores = len(os.sched_getaffinity(0))
    return int(settings.TRAINING_THREADS) or max(1, cores // max(1, settings.CPU_SLOTS))


def for_computing(folder: Path, gpus: list[str], *patterns: str) -> dict[str, str]:
    """The base is on disk by now, so nothing has a reason to download."""
    count = str((settings.TRAINING_THREADS or THREADS_A_GPU) if gpus else threads())
    own = {
        "CUDA_VISIBLE_DEVICES": ",".join(gpus),
        "OMP_NUM_THREADS": count,
        "MKL_NUM_THREADS": count,
        "HF_HUB_OFFLINE": "1",
    }
    if len(os.fsencode(temporary := folder / "tmp")) <= LONGEST_TEMPORARY_FOLDER:
        temporary.mkdir(exist_ok=True)
        own["TMPDIR"] = str(temporary)
    # As nvidia-smi numbers them. CUDA's own order puts the fastest first.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} | inherited(COMPUTING, *patterns) | own


def on_interface(name: str) -> dict[str, str]:
    return {"GLOO_SOCKET_IFNAME": name, "NCCL_SOCKET_IFNAME": name}


def secrets() -> list[tuple[str, str]]:
    """Those that the download is given."""
    names = (name for name in os.environ if re.fullmatch(r"HF_TOKEN|(?i:\w+_PROXY)", name))
    return [(name, os.environ[name]) for name in names if "@" in os.environ[name] or "HF" in name]
