"""A release is one resources server, in the upload or in the library, and its rows."""

import re
from pathlib import Path

from ....faults import Refusal
from ....wire import Json
from .. import options
from ..base import Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import agents, configs, loading, rows

APP = "app.py"
TEXT_TOOL = "reply_in_text"


class NemoGym(Framework):
    distribution = "nemo-gym"
    unneeded = (
        "anthropic",
        "datasets",
        "mlflow",
        "mlflow-skinny",
        "pyarrow",
        "ray",
    )  # Half of its size.
    variables = {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "OTEL_SDK_DISABLED": "true",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_MODE": "disabled",
    }
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        return bool(_apps(upload))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        if not entry and len(apps := _apps(upload)) == 1:
            entry = apps[0]
        is_own = entry in upload.paths and entry.rpartition("/")[2] == APP
        if not (is_own or re.fullmatch(r"\w+", entry)):
            raise Unfit(
                f"`entry` must be an {APP} of the upload, or a server's name, as 'mcqa' is."
            )
        return Plan(
            entry,
            dependencies=[cls.distribution, "pandas"],  # Which it counts on `datasets` to bring.
            python=">=3.13.14",
            private=[rows.HIDDEN, f"{rows.REQUEST}.metadata"],
        )

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        settings = options.read(configs.Settings, arguments)
        folder = loading.folder_of(entry)
        self.config = configs.read(folder, settings)
        if (kind := self.config.agent_kind) and kind not in agents.KINDS:
            known = ", ".join(agents.KINDS)
            raise Unfit(f"It is played by {kind}, an agent with its own loop. The hub has {known}.")
        self.splits = _splits(_files(folder, self.config, settings))
        first = next(iter(self.splits.values())).first()
        self.tools = rows.tools(first)
        self.app = loading.load(folder, self.config)
        steps = any(getattr(route, "path", "") == "/step" for route in self.app.routes)
        self.agent = agents.KINDS.get(kind, agents.Gymnasium if steps else agents.Simple)

    def variants(self) -> list[Variant]:
        advice = "" if self.agent is agents.Gymnasium else "That ends the episode."
        return [Variant(self.config.package, self.splits, self.tools, TEXT_TOOL, advice)]

    def check(self) -> None:
        for tasks in self.splits.values():
            len(tasks)  # Which reads every row.

    def play(self, start: Start) -> Play:
        row = rows.row_of(start.task)
        try:
            rows.opening(row), rows.tools(row)
        except ValueError as error:
            raise Refusal(str(error)) from None
        return self.agent(self.app, row, self.config.agent.get("max_steps"))


def _apps(upload: Upload) -> list[str]:
    found = [path for path in upload.paths if path.rpartition("/")[2] == APP]
    servers = [path for path in found if ".run_webserver(" in upload.text(path)]
    return [APP] if APP in servers else [path for path in servers if "responses_api_" not in path]


def _files(folder: Path, config: configs.Config, settings: configs.Settings) -> dict[str, Path]:
    """Most configs also name files that are downloaded apart, and those are passed over."""
    if settings.data:
        for name in settings.data.values():
            if not Path(name).is_file():
                raise Unfit(f"`arguments.data` names {name}, which the upload lacks.")
        return {split: Path.cwd() / name for split, name in settings.data.items()}
    named = {each["name"]: folder / each.get("jsonl_fpath", "") for each in config.datasets}
    present = {split: path for split, path in named.items() if path.is_file()}
    found = sorted(folder.glob("data/*.jsonl"))
    return present or {path.stem: path for path in found if "rollouts" not in path.stem}


def _splits(files: dict[str, Path]) -> dict[str, rows.Tasks]:
    splits = {split: rows.Tasks(path) for split, path in files.items() if path.stat().st_size}
    if not splits:
        raise Unfit("It has no rows. Add data/train.jsonl, or name files in `arguments.data`.")
    return splits
