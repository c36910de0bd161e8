"""What kind of package an upload is, and where it starts, told without running it."""

import math
from pathlib import PurePosixPath

from environments import verifiers, vetting
from environments.manifest import OF_A_SUM, BadManifest, Manifest, Tasks, Verifier
from environments.tables import entries
from environments.tables.vocabulary import column_name
from environments.uploads import frameworks
from rollyard import HubError

Range = tuple[float, float]

DEFAULT_ENTRY = "server.py"
DEFAULT_VERIFIER = "exact"


def complete(manifest: Manifest, paths: list[str]) -> Manifest:
    """For the hub's own formats."""
    manifest.entry = manifest.entry and str(PurePosixPath(manifest.entry))
    manifest.format = manifest.format or _detect(manifest, paths)
    if manifest.arguments or manifest.config.difficulty is not None:
        key = "arguments" if manifest.arguments else "config.difficulty"
        raise BadManifest(f"The format {manifest.format!r} has no use for {key}.")
    _COMPLETIONS[manifest.format](manifest, paths)
    _hide_fields(manifest)
    return manifest


def complete_for_framework(manifest: Manifest, upload: frameworks.Upload) -> Manifest:
    frameworks.complete(manifest, upload)
    _complete_code(manifest, upload.paths, f"in the format {manifest.format!r}")
    _hide_fields(manifest)
    return manifest


def check_shaping(manifest: Manifest, paths: list[str]) -> None:
    if not manifest.shaping:
        return
    manifest.shaping = str(PurePosixPath(manifest.shaping))
    if manifest.format != "gymnasium":
        raise BadManifest("Only the format 'gymnasium' has a use for shaping.")
    if manifest.shaping not in paths:
        raise BadManifest(f"shaping names {manifest.shaping[:200]!r}, which the upload lacks.")


def _detect(manifest: Manifest, paths: list[str]) -> str:
    if manifest.entry:
        return "table" if entries.is_table(manifest.entry) else "ors"
    # Code with a table beside it is an environment and its data, unless the manifest says not.
    has_code = any(path.endswith(".py") for path in paths)
    is_meant = _table_keys(manifest) and DEFAULT_ENTRY not in paths
    return "table" if entries.candidates(paths) and (is_meant or not has_code) else "ors"


def _complete_ors(manifest: Manifest, paths: list[str]) -> None:
    _complete_code(manifest, paths, "an ORS environment")
    manifest.entry = _server(manifest.entry, paths)


def _complete_code(manifest: Manifest, paths: list[str], what: str) -> None:
    if keys := _table_keys(manifest):
        added = " To add to its own reward, use [[verifier.parts]]." * (keys[0] == "verifier.kind")
        raise BadManifest(f"{keys[0]} is only for a table, and this package is {what}.{added}")
    if plan := manifest.verifier.plan:
        try:
            vetting.check_fit(plan, manifest)
        except ValueError as error:
            raise BadManifest(f"{error}.") from None
    elif manifest.verifier.answer:
        raise BadManifest("verifier.answer needs [[verifier.parts]] that compare with it.")
    manifest.data = manifest.data and str(PurePosixPath(manifest.data))
    if manifest.data not in ("", ".") and not any(
        path.startswith(f"{manifest.data}/") for path in paths
    ):
        raise BadManifest(f"The data folder {manifest.data!r} holds no files.")
    manifest.dockerfile = manifest.dockerfile and str(PurePosixPath(manifest.dockerfile))
    if manifest.dockerfile and manifest.dockerfile not in paths:
        raise BadManifest(f"dockerfile names {manifest.dockerfile!r}, which the upload lacks.")


def _complete_table(manifest: Manifest, paths: list[str]) -> None:
    tasks, verifier = manifest.tasks, manifest.verifier
    if manifest.data or (manifest.dependencies and not verifier.uses("code", "program")):
        raise BadManifest("A table runs no code of its own, so it takes no dependencies or data.")
    if manifest.needs_docker:
        raise BadManifest("A table runs no code of its own, so it takes no image or dockerfile.")
    manifest.entry = _table(manifest.entry, paths)
    if manifest.task_type == "other":
        manifest.task_type = "code-generation" if verifier.uses("code") else "single-turn-question"
    verifier.kind = verifier.kind or DEFAULT_VERIFIER
    if plan := verifier.plan:
        verifier.range = _range(verifier.range, verifiers.expected_range(plan))
    elif verifier.range not in (None, (0, 1)):
        raise BadManifest("A table's reward is 0 or 1, so verifier.range can only be [0, 1].")
    else:
        verifier.range = (0, 1)
    verifiers.name_columns(verifier)
    tasks.answer = tasks.answer or verifier.answer
    if verifier.answer and verifier.answer != column_name(tasks.answer):
        raise BadManifest("tasks.answer and verifier.answer name different columns. Keep one.")
    if (verifier.tolerance or verifier.decimal) and verifier.kind != "numeric":
        raise BadManifest("A tolerance or a decimal mark needs the verifier 'numeric'.")
    if tasks.answer and tasks.answer not in tasks.private:
        tasks.private = [tasks.answer, *tasks.private]


def _hide_fields(manifest: Manifest) -> None:
    tasks = manifest.tasks
    for name in manifest.verifier.fields(verifiers.HIDDEN_FIELDS):
        if name in tasks.public:
            raise BadManifest(f"The verifier reads {name!r}, so tasks.public cannot show it.")
        if name not in tasks.private:
            tasks.private = [*tasks.private, name]


_COMPLETIONS = {"ors": _complete_ors, "table": _complete_table}


def _table_keys(manifest: Manifest) -> list[str]:
    """The keys that are set, and that mean nothing for code."""
    shared = ("private", "held_out", "public", "range", "total")
    sections = {"tasks": (manifest.tasks, Tasks()), "verifier": (manifest.verifier, Verifier())}
    of_a_sum = [f"verifier.{key}" for key in OF_A_SUM]
    return [
        f"{section}.{key}"
        for section, (given, default) in sections.items()
        for key in given.__struct_fields__
        if key not in shared and f"{section}.{key}" not in of_a_sum
        if getattr(given, key) != getattr(default, key)
    ]


def _server(declared: str, paths: list[str]) -> str:
    entry = declared or DEFAULT_ENTRY
    if entry in paths:
        return entry
    deeper = [path for path in paths if path.endswith(f"/{DEFAULT_ENTRY}")]
    if len(deeper) == 1 and not declared:
        return deeper[0]
    raise HubError(
        400,
        "no_entry",
        f"The upload has no {entry}. It holds {', '.join((deeper or paths)[:8])}.",
        "Name the file that runs Server([...]), or the table, with `entry` in rollyard.toml.",
    )


def _range(declared: Range | None, expected: Range | None) -> Range | None:
    """Success is reaching the top, so a wrong one would make it too easy or impossible."""
    if declared and expected and not math.isclose(declared[1], expected[1]):
        raise BadManifest(
            f"This verifier gives at most {expected[1]:g}, but the top of the range is "
            f"{declared[1]:g}. Leave verifier.range out, and it is worked out."
        )
    return declared or expected


def _table(declared: str, paths: list[str]) -> str:
    tables = entries.candidates(paths)
    entry = declared or entries.detect(tables)
    if entry and entries.files(entry, paths):
        return entry
    trouble = "several tables" if tables and not declared else f"no {declared or 'table'}"
    detail = f"The upload has {trouble}. It holds {', '.join((tables or paths)[:8])}."
    raise HubError(400, "no_entry", detail, "Name the table with `entry` in rollyard.toml.")
