"""Say why a program ended, and what to do about it."""

import contextlib
import re
import signal
from pathlib import Path

import msgspec

from jobs.lifecycle import JobFailed
from training.reports import Outcome
from training.runs.launch.processes import Process
from training.runs.models import Run

LINES_QUOTED = 12
LONGEST_QUOTED = 300

_NO_MEMORY = re.compile(
    r"(CUDA|CUDA error:|trainer ran) out of memory|OutOfMemoryError|^(\[rank\d+\]: )?MemoryError"
    r"|can't allocate memory|std::bad_alloc|_STATUS_ALLOC_FAILED"
    # vLLM, as it starts.
    r"|No available memory for the cache|larger than the available KV cache"
    r"|less than desired GPU memory utilization"
)
_ERROR = re.compile(r"\b\w+(Error|Exception): ")


def outcome(folder: Path) -> Outcome | None:
    try:
        return msgspec.json.decode((folder / "outcome.json").read_bytes(), type=Outcome)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def kernel_kills() -> int:
    """How many processes this machine has killed for memory, in control groups too."""
    with contextlib.suppress(OSError):
        if counted := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.M):
            return int(counted[1])
    return 0


def of_death(run: Run, process: Process, *, has_kernel_killed: bool) -> JobFailed:
    """The kernel may have killed a child of the program, which then ends with a plain error."""
    if said := next((line for line in process.lines if _NO_MEMORY.search(line)), None):
        return _out_of_memory(run, process.name, said[:LONGEST_QUOTED], on_gpu=bool(run.gpus))
    status = process.status or 0
    number = -status if status < 0 else status - 128
    is_plain_error = any(map(_ERROR.search, process.lines)) and not _saw_a_kill(process)
    if has_kernel_killed and (number == signal.SIGKILL or not is_plain_error):
        return _out_of_memory(run, process.name, "The kernel killed it.", on_gpu=False)
    if number in set(signal.Signals):
        return with_last_lines(process, f"was ended by {signal.Signals(number).name}")
    return with_last_lines(process, f"ended with status {status}")


def sharing(name: str) -> str:
    way = "more" if name == "engine" else "less"
    return (
        f"The operator can give vLLM {way} of each GPU, "
        "with --gpu-memory-utilization in ROLLYARD_VLLM_OPTIONS."
    )


def _out_of_memory(run: Run, name: str, said: str, *, on_gpu: bool) -> JobFailed:
    lora = "" if run.plan.lora_rank else "LoRA, "
    remedy = f"Use {lora}a smaller model, shorter episodes, or a worker with more memory."
    remedy += f" {sharing(name)}" if on_gpu else ""
    return JobFailed(f"The {name} ran out of memory. {remedy}\n{said}")


def with_last_lines(process: Process, what: str) -> JobFailed:
    """With its first error, since those that follow only say that a subprocess failed."""
    lines = list(process.lines)
    earlier, last = lines[:-LINES_QUOTED], lines[-LINES_QUOTED:]
    first = next(([line, "..."] for line in earlier if _ERROR.search(line)), [])
    quoted = "\n".join(line[:LONGEST_QUOTED] for line in first + last)
    said = f"Its last lines:\n{quoted}" if quoted else "It wrote nothing."
    return JobFailed(f"The {process.name} {what}. {said}")


def _saw_a_kill(process: Process) -> bool:
    """As torchrun and vLLM say it."""
    pattern = r"SIGKILL|exit ?code\W+-9|died unexpectedly|EngineDeadError"
    return any(re.search(pattern, line) for line in process.lines)
