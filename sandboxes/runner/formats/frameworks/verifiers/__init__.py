"""Prime Intellect's verifiers. It has two generations, which share nothing but the name."""

import gc
import importlib
import importlib.metadata
import re
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Protocol

from .... import watching
from ....wire import Json
from .. import importing, rerouting
from ..base import Framework, Plan, Start, Upload, Variant
from ..parking import Parked
from . import deadlines, planning

TEXT_TOOL = "send_text"
_IMPORT = re.compile(r"^(?:from|import) verifiers\b", re.M)
_TRIAL_SECONDS = 60


class Generation(Protocol):
    """A loaded package."""

    tools: list[Json]

    @property
    def splits(self) -> Mapping[str, Sequence[Json]]: ...

    def play(self, task: Json, place: tuple[str, int] | None) -> Parked: ...


class Verifiers(Framework):
    distribution = "verifiers"
    settles = True
    variables = {
        # Packages insist on these as they load. Whatever is sent with them goes to the broker.
        **dict.fromkeys(["OPENAI_API_KEY", "PRIME_API_KEY", "OPENROUTER_API_KEY"], "brokered"),
        "PRIME_INFERENCE_URL": rerouting.URL,
        "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
    }

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        found = planning.entries(upload)
        is_imported = any(_IMPORT.search(upload.text(path)) for path in found)
        return bool(found) and (cls.distribution in upload.requires or is_imported)

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        return planning.plan(upload, entry)

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        from . import v0, v1

        digits = re.findall(r"\d+", importlib.metadata.version(self.distribution))
        version = tuple(map(int, digits[:3]))
        deadlines.install()
        with watching.looking_away():
            for library in v1.LIBRARIES if version >= (0, 4) else v0.LIBRARIES:
                importlib.import_module(library)
        rerouting.install()
        _keep_tqdm_forkable()
        load = importing.import_file if entry.endswith(".py") else importlib.import_module
        module = load(entry)
        self.name = module.__name__.rpartition(".")[2]
        self.loaded: Generation
        if version >= (0, 4):
            self.loaded = v1.Loaded(module, arguments)
        else:
            self.loaded = v0.Loaded(module, arguments, version)
        _stop_fsspec()
        rerouting.unplug()

    def variants(self) -> list[Variant]:
        return [Variant(self.name, self.loaded.splits, self.loaded.tools, TEXT_TOOL)]

    def check(self) -> None:
        split, tasks = next(iter(self.loaded.splits.items()))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(_TRIAL_SECONDS)
        with rerouting.trial():
            self.loaded.play(tasks[0], (split, 0)).try_out()

    def play(self, start: Start) -> Parked:
        return self.loaded.play(start.task, start.place)


def _keep_tqdm_forkable() -> None:
    """Even a bar that is not shown starts a thread, and takes a lock in shared memory."""
    tqdm = importlib.import_module("tqdm").tqdm
    tqdm.monitor_interval = 0
    tqdm.set_lock(threading.RLock())


def _stop_fsspec() -> None:
    """A dataset read from a URL leaves a thread, which fsspec starts again when it needs one."""
    background = sys.modules.get("fsspec.asyn")
    if not background or not (loop := background.loop[0]):
        return
    if http := sys.modules.get("fsspec.implementations.http"):
        http.HTTPFileSystem.clear_instance_cache()
        gc.collect()  # Which closes their sessions, on the loop.
    loop.call_soon_threadsafe(loop.stop)
    background.iothread[0].join()
    loop.close()
    background.loop[0] = background.iothread[0] = None
