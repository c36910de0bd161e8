"""Tell from a package's files which generation of verifiers it is written for."""

import re
import tomllib
from pathlib import PurePosixPath

from ..base import Plan, Unfit, Upload

PRIVATE = ["answer", "info", "data"]
_LOADER = re.compile(r"(?<![.\w])load_environment\b")
_DEFINES_LOADER = re.compile(r"^def load_environment\b", re.M)
_EXPORTS_TASKSET = re.compile(r"^__all__\b[^\]]*Task[sS]et", re.M)
_TASKSET = re.compile(r"^class \w+\([^)]*Taskset\b", re.M)
_SCRIPT_HEADER = re.compile(r"^# /// script\n((?:#.*\n)+?)# ///$", re.M)

# Most packages set no upper bound. By what they use, the first version that may lack it.
_REMOVED = {
    "0.1.6": re.compile(r"call\.function\.name\b"),
    "0.1.8": re.compile(r"def is_completed\(\s*self,\s*messages|-> [tT]uple\[[\w.]*Messages, "),
    "0.1.9": re.compile(r"\b(?:vf|verifiers)\.ToolRubric\b"),
    # A grader that reads calls as dictionaries would find none in later ones, and give 0.
    "0.1.11": re.compile(r"""\boai_tools\b|call(?:\.get\(|\[)["']function["']"""),
}
_OLD_VERSIONS = [f"0.1.{n}{post}" for n in range(15) for post in ("", ".post0", ".post3")]


def entries(upload: Upload) -> list[str]:
    """The module with the package's name, which verifiers would load, or else any that fits."""
    module = re.sub(r"[-.]", "_", upload.name.lower())
    usual = [f"{top}{module}{end}" for top in ("", "src/") for end in ("/__init__.py", ".py")]
    if named := [path for path in usual if _is_v0(upload, path) or _is_v1(upload, path)]:
        return named[:1]
    shallow = [path for path in upload.paths if path.endswith(".py") and path.count("/") <= 2]
    fitting = (_DEFINES_LOADER, _EXPORTS_TASKSET)
    return [path for path in shallow if any(each.search(upload.text(path)) for each in fitting)]


def plan(upload: Upload, entry: str) -> Plan:
    entry = entry or _only(entries(upload))
    if not entry.endswith(".py"):  # A dependency's module, which brings the version that it needs.
        needed = ["verifiers"]
    elif entry not in upload.paths:
        raise Unfit(f"`entry` names {entry}, which the upload lacks.")
    elif _is_v1(upload, entry) and not _is_v0(upload, entry):
        needed = [_v1_range(upload), *for_scripts("\n".join(_sources(upload, entry)))]
    else:
        needed = [_v0_range(upload, entry)]
    return Plan(entry, dependencies=needed, private=PRIVATE)


def for_scripts(source: str) -> list[str]:
    """What inline scripts (PEP 723) would have uv install in the middle of a rollout."""
    needed: list[str] = []
    for header in _SCRIPT_HEADER.findall(source):
        try:
            needed += map(str, tomllib.loads(re.sub("(?m)^# ?", "", header))["dependencies"])
        except (tomllib.TOMLDecodeError, KeyError, TypeError):
            continue  # Nor would uv install anything for it.
    return needed


def _only(found: list[str]) -> str:
    if not found:
        raise Unfit("No module defines `load_environment`, or exports a `Taskset` in `__all__`.")
    if len(found) > 1:
        raise Unfit(f"Both {found[0]} and {found[1]} are environments. Name one as `entry`.")
    return found[0]


def _is_v0(upload: Upload, path: str) -> bool:
    return bool(_LOADER.search(upload.text(path)))


def _is_v1(upload: Upload, path: str) -> bool:
    text = upload.text(path)
    if _EXPORTS_TASKSET.search(text):
        return True
    return "__all__" in text and any(map(_TASKSET.search, _sources(upload, path)))


def _v0_range(upload: Upload, entry: str) -> str:
    sources = _sources(upload, entry)
    for version, use in _REMOVED.items():
        older = _OLD_VERSIONS[: _OLD_VERSIONS.index(version)]
        if any(map(use.search, sources)) and any(upload.allows("verifiers", v) for v in older):
            return f"verifiers<{version}"
    return "verifiers<0.4"


def _v1_range(upload: Upload) -> str:
    if not any(upload.allows("verifiers", f"0.4.{patch}") for patch in range(100)):
        asked = upload.requires["verifiers"]
        raise Unfit(f"A taskset is run with verifiers 0.4, and this one asks for {asked}.")
    return "verifiers>=0.4,<0.5"


def _sources(upload: Upload, entry: str) -> list[str]:
    """Of the entry's package, or of the entry alone."""
    path = PurePosixPath(entry)
    if path.name != "__init__.py":
        return [upload.text(entry)]
    inside = (each for each in upload.paths if each.startswith(f"{path.parent}/"))
    return [upload.text(each) for each in inside if each.endswith(".py")]
