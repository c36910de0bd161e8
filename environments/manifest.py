"""Read `rollyard.toml`, or `[tool.rollyard]` in `pyproject.toml`."""

import codecs
import difflib
import io
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from environments import verifiers, vetting
from environments.texts import decode
from environments.verifiers import MATCHING, OWN, Part
from sandboxes.containers.names import IMAGE_NAME
from sandboxes.runner.formats import frameworks
from sandboxes.runner.formats.table.rules import Rules

MANIFEST = "rollyard.toml"
PYPROJECT = "pyproject.toml"

FORMATS = ("ors", "table", *frameworks.CLASSES)
CLOCK_YEARS = range(1900, 2201)  # Well within what NumPy and pandas hold in nanoseconds.
OF_A_SUM = ("name", "success_at", "model", "answer", "parts")
_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "utf-7", "idna", "punycode")

TaskType = Literal[
    "single-turn-question",
    "multi-hop-search",
    "open-ended-research",
    "tool-use",
    "stateful-enterprise",
    "code-generation",
    "code-repair",
    "repository-coding",
    "productivity-workflow",
    "document-authoring",
    "game",
    "other",
]
AnswerForm = Literal["", "label", "text", "from-0", "from-1", "any"]
Tag = Annotated[str, Meta(max_length=40, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*\Z")]
StepLimit = Annotated[int, Meta(ge=1, le=10_000_000)]
Timeout = Annotated[float, Meta(gt=0, le=86_400)]
Rate = Annotated[float, Meta(ge=0, le=1)]
Delay = Annotated[float, Meta(ge=0, le=600)]
Level = Annotated[int, Meta(ge=0, le=1000)]
Difficulty = Level | Annotated[dict[str, Level], Meta(max_length=50)]


class BadManifest(ValueError):
    pass


class Tasks(Struct):
    private: list[str] = []
    held_out: list[str] = []
    # Fields and splits to show, although they look like giveaways or the last release hid them.
    public: list[str] = []

    # A table's columns. Its build fills in what is absent; an empty value means that it has none.
    prompt: str = ""
    answer: str = ""
    split: str | None = None
    context: list[str] | None = None
    choices: list[str] | None = None
    answer_form: AnswerForm = ""

    # How a table's file is read.
    encoding: str = ""
    delimiter: str = ""
    quoted: bool = True
    sheet: str = ""
    header_row: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    skip_incomplete: bool = False

    def __post_init__(self) -> None:
        self.delimiter = {"tab": "\t", "\\t": "\t"}.get(self.delimiter, self.delimiter)
        if len(self.delimiter) > 1 or self.delimiter in ('"', "\n", "\r", "\0"):
            raise ValueError("The delimiter must be one character, or 'tab'")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
            if codecs.lookup(self.encoding or "utf-8").name in _NOT_FOR_FILES:
                raise LookupError
        except (LookupError, ValueError):
            raise ValueError(f"There is no encoding {self.encoding[:40]!r}") from None

    @property
    def shown(self) -> list[str]:
        """The columns that a table's prompt is made of."""
        return [*(self.context or ()), self.prompt, *(self.choices or ())]


class Harness(Struct):
    system_prompt: str = ""
    max_steps: StepLimit = 1000
    step_timeout: Timeout = 60
    # How many sandboxes for commands to keep room for, from an episode's start.
    sandboxes: Annotated[int, Meta(ge=0, le=64)] = 0
    # The models that its code may call: its own name for each, and the owner's.
    models: Annotated[dict[str, str], Meta(max_length=32)] = {}


class Verifier(Part, omit_defaults=False):
    """With a kind, it is a table's. Without, it adds its parts to the environment's own reward."""

    kind: str = ""
    # Of the episode's reward, with every part counted.
    range: tuple[float, float] | None = None
    total: Literal["sum", "last"] = "sum"

    def __post_init__(self) -> None:
        if self.kind:
            vetting.check_kind(self.kind, "verifier", [k for k in verifiers.KEYS if k != OWN])
        low, high = self.range or (0, 1)
        if not (math.isfinite(low) and math.isfinite(high) and low < high):
            raise ValueError("The range must be [low, high], both finite, with low below high")

    @property
    def plan(self) -> Part | None:
        """What the hub runs once an episode has ended. None where its own reward is all."""
        if self.gives_own_reward and not self.parts:
            return None
        root = self._root()
        # So that an environment which gives no reward can be scored by the additions alone.
        root.parts = [part for part in root.parts if part.kind != OWN or part.weight]
        return verifiers.normalised(root)

    @property
    def gives_own_reward(self) -> bool:
        """Whether steps are rewarded. A table of any other kind only takes the reply."""
        return not self.kind or self.kind in MATCHING

    @property
    def own_range(self) -> tuple[float, float] | None:
        """Of the reward that the steps give, which `range` is only where nothing is added to it."""
        if self.kind in MATCHING:
            return (0, 1)
        return None if self.kind or self.parts else self.range

    def check(self) -> None:
        if not self.gives_own_reward:
            vetting.check(self._root(), "verifier")
            return
        matching = {"kind", *(key for kind in MATCHING for key in verifiers.KEYS[kind])}
        for key in self.given():
            if key in OF_A_SUM and not self.parts and key not in matching:
                raise ValueError(f"verifier.{key} needs [[verifier.parts]], or another kind")
            if key not in (*matching, *OF_A_SUM):
                raise ValueError(
                    f"verifier.{key} needs a kind that takes it. To add to the environment's own "
                    "reward, put both under [[verifier.parts]]"
                )
        if self.parts:
            vetting.check(self._root(last=True), "verifier")

    def _root(self, *, last: bool = False) -> Part:
        """With `last`, the own reward comes after the additions, which so keep their numbers."""
        keys = OF_A_SUM if self.gives_own_reward else Part.__struct_fields__
        given: dict[str, Any] = {"kind": "composite"} | {key: getattr(self, key) for key in keys}
        root = Part(**given)
        if self.gives_own_reward and not root.uses(OWN):
            root.parts = [*root.parts, Part(OWN)] if last else [Part(OWN), *root.parts]
        return root


class State(Struct):
    persist: bool = False
    # False where running the same actions again would do harm, or hide another state.
    rebuild: bool = True
    clock: datetime | None = None


class Config(Struct):
    """Defaults that an episode may override."""

    tool_error_rate: Rate = 0.0
    tool_delay_rate: Rate = 0.0
    tool_delay_seconds: Delay = 1.0
    difficulty: Difficulty | None = None


class Manifest(Struct):
    name: str = ""
    version: str = ""
    description: Annotated[str, Meta(max_length=500)] = ""
    task_type: TaskType = "other"
    tags: Annotated[list[Tag], Meta(max_length=20)] = []
    format: str = ""  # Until the upload has been looked at.
    entry: str = ""
    # For a framework's loader.
    arguments: dict[str, Any] = {}
    # A file with a shaping function, whose bonuses are added to a Gymnasium release's rewards.
    shaping: str = ""
    data: str = ""
    dependencies: list[str] = []
    # A range of versions, such as ">=3.13", or a version, such as "3.12".
    python: str = ""
    # Whether the build must fetch what the code downloads as it loads. Absent, the format decides.
    downloads: Literal["", "required", "optional", "none"] = ""
    # Either one makes the release run in Docker. A Dockerfile that is not named here does not.
    image: str = ""
    dockerfile: str = ""
    tasks: Tasks = field(default_factory=Tasks)
    harness: Harness = field(default_factory=Harness)
    verifier: Verifier = field(default_factory=Verifier)
    state: State = field(default_factory=State)
    config: Config = field(default_factory=Config)

    def __post_init__(self) -> None:
        _check_choice("format", self.format, ["", *FORMATS])
        for dependency in self.dependencies:
            try:
                Requirement(dependency)
            except InvalidRequirement:
                raise ValueError(f"The dependency {dependency!r} is not a requirement") from None
        python_range(self.python)
        if self.image and self.dockerfile:
            raise ValueError("Both image and dockerfile are set. Keep one")
        if self.image and not IMAGE_NAME.fullmatch(self.image):
            raise ValueError(
                f"image is {self.image[:100]!r}, and must be a name such as 'python:3.12-slim'"
            )

    @property
    def may_lack_downloads(self) -> bool:
        """An ORS package is written to find its data at /orwd_data, or to do without."""
        return self.downloads == "optional" or (not self.downloads and self.format == "ors")

    @property
    def needs_docker(self) -> bool:
        return bool(self.image or self.dockerfile)

    @property
    def framework(self) -> type[frameworks.Framework] | None:
        return frameworks.find(self.format) if self.format in frameworks.CLASSES else None

    @property
    def has_answers(self) -> bool:
        """Whether the package holds something that players must not see."""
        tasks = self.tasks
        return self.format == "table" or bool(
            tasks.private or tasks.held_out or self.verifier.parts
        )

    def for_players(self) -> "Manifest":
        verifier = verifiers.without_wording(self.verifier)
        return msgspec.structs.replace(self, verifier=verifier, arguments={})

    def table_rules(self, part: Part | None = None) -> Rules:
        """By which a table's step is judged, or by which this part is."""
        tasks, verifier = self.tasks, part or self.verifier
        answer = part.answer if part else tasks.answer
        return Rules(
            prompt=[*(tasks.context or ()), tasks.prompt],
            answer=answer,
            choices=tasks.choices or [],
            answer_form=tasks.answer_form if answer == tasks.answer else "",
            kind=verifier.kind,
            case_sensitive=verifier.case_sensitive,
            tolerance=verifier.tolerance,
            decimal=verifier.decimal,
            seconds=min(Rules.seconds, self.harness.step_timeout / 2),
            other_kinds=[kind for kind in MATCHING if any(p.uses(kind) for p in verifier.parts)],
        )


_TABLES: dict[str, type[Struct]] = {
    "tasks": Tasks,
    "harness": Harness,
    "verifier": Verifier,
    "state": State,
    "config": Config,
}


def read(files: Mapping[str, bytes]) -> Manifest:
    """The manifest among a package's top-level files, filled in from its `[project]` table."""
    pyproject = parse_toml(PYPROJECT, files.get(PYPROJECT, b""))
    embedded = _table(pyproject, "tool").get("rollyard")
    if MANIFEST in files and embedded is not None:
        raise BadManifest(f"Both {MANIFEST} and [tool.rollyard] in {PYPROJECT} exist. Keep one.")
    source = MANIFEST if embedded is None else f"[tool.rollyard] in {PYPROJECT}"
    table = parse_toml(MANIFEST, files.get(MANIFEST, b"")) if embedded is None else embedded
    try:
        _check_keys(table, Manifest)
        _settle_clock(table)
        manifest = msgspec.convert(table, Manifest)
        manifest.verifier.check()
    except ValueError as error:
        raise BadManifest(f"{source}: {str(error).replace('`$.', '`')}.") from None
    project = _table(pyproject, "project")
    for key in ("name", "version", "description"):
        if not getattr(manifest, key) and isinstance(project.get(key), str):
            setattr(manifest, key, project[key][:500])
    return manifest


def python_range(text: str) -> SpecifierSet:
    """A bare version means any that starts so."""
    try:
        if len(text) > 200:
            raise InvalidSpecifier
        return SpecifierSet(f"=={text}.*" if re.fullmatch(r"\d+(\.\d+){0,2}", text) else text)
    except InvalidSpecifier:
        raise ValueError(
            f"python is {text[:60]!r}, and must be a version or a range, such as '3.12' or '>=3.13'"
        ) from None


def parse_toml(name: str, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(content))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadManifest(f"{name} is not valid TOML: {error}.") from None
    except UnicodeError:
        raise BadManifest(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := parent.get(key), dict) else {}


def _check_keys(table: object, shape: type[Struct], prefix: str = "") -> None:
    if not isinstance(table, dict):
        return
    known = {entry.name: entry.type for entry in msgspec.structs.fields(shape)}
    for key, value in table.items():
        if key not in known:
            raise ValueError(f"Unknown key {prefix + key!r}; {_suggestion(key, list(known))}")
        if get_origin(known[key]) is Literal:
            _check_choice(prefix + key, value, get_args(known[key]))
        if known[key] in _TABLES.values():
            _check_keys(value, known[key], f"{key}.")
    if shape is Verifier:
        vetting.check_inner_keys(table, "verifier")


def _settle_clock(table: object) -> None:
    state = _table(table, "state") if isinstance(table, dict) else {}
    if "clock" in state:
        state["clock"] = _moment(state["clock"])


def _moment(value: object) -> datetime:
    """In UTC, which is every sandbox's zone, and so that of a value that names none."""
    text = value.isoformat() if isinstance(value, date) else value
    problem = f"state.clock is {str(text)[:60]!r}, and must be"
    try:
        moment = datetime.fromisoformat(text.strip().upper() if isinstance(text, str) else "")
    except ValueError:
        raise ValueError(f"{problem} a date and time, such as 2025-01-31T09:00:00Z") from None
    if moment.year not in CLOCK_YEARS:
        raise ValueError(f"{problem} in the years {CLOCK_YEARS[0]} to {CLOCK_YEARS[-1]}")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _check_choice(key: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        listed = " or ".join(repr(choice) for choice in choices if choice)
        raise ValueError(f"{key} is {repr(value)[:60]}, and must be {listed}")


def _suggestion(key: str, known: list[str]) -> str:
    for name, shape in _TABLES.items():
        if key in shape.__struct_fields__ and key != "name":
            return f"it belongs under [{name}]"
    if nearest := difflib.get_close_matches(key.lower(), known, n=1):
        return f"the nearest is {nearest[0]!r}"
    return f"the keys here are {', '.join(known)}"
