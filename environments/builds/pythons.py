"""The Pythons that uv finds on this machine, and those that it can download."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import uv
from django.conf import settings
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from environments.builds import indexes
from sandboxes.processes import SandboxFailed
from sandboxes.specs import BASE_PYTHON

# What the runner needs.
SUPPORTED = SpecifierSet(">=3.11")
LISTING_SECONDS = 120
_TRUE = ("1", "true", "yes", "on")


class NoPython(SandboxFailed):
    """The message says why none could be downloaded."""


class Python(NamedTuple):
    version: Version
    executable: Path


class Listed(msgspec.Struct):
    key: str
    version: str
    variant: str
    path: str | None


def folder() -> Path:
    return settings.DATA_DIR / "pythons"


def installed() -> list[Python]:
    """The likeliest to have wheels first: the oldest minor version, at its newest patch."""
    search = os.pathsep.join(dict.fromkeys(map(str, _search_path())))
    listed = _list("--only-installed", "--offline", PATH=search)
    found = (Python(Version(each.version), Path(each.path or "").resolve()) for each in listed)
    whole = dict.fromkeys(filter(_is_installation, found))
    return sorted(whole, key=lambda python: _preference(python.version))


def offers(wanted: SpecifierSet) -> list[Listed]:
    _require_downloads()
    return [each for each in _list("--only-downloads") if each.version in wanted]


def download(wanted: SpecifierSet, log: Callable[[str], None], check: Callable[[], None]) -> Python:
    """uv runs outside a sandbox here, since nothing of an author's but a version reaches it."""
    if not (offered := offers(wanted)):
        raise NoPython("uv knows of none to download.")
    offer = min(offered, key=lambda each: _preference(Version(each.version)))
    log(f"Downloading Python {offer.version}.")
    try:
        _uv("install", "--no-bin", offer.key, seconds=settings.BUILD_SECONDS, check=check)
    except NoPython as failure:
        raise NoPython(f"Python {offer.version} could not be downloaded:\n{failure}") from None
    for python in installed():
        if python.version == Version(offer.version):
            return python
    raise NoPython(f"Python {offer.version} was downloaded, and does not run here.")


def _preference(version: Version) -> tuple[int, int]:
    return version.minor, -version.micro


def _require_downloads() -> None:
    if (value := os.environ.get("UV_PYTHON_DOWNLOADS", "").lower()) in ("never", "manual", "false"):
        raise NoPython(f"None is downloaded, since UV_PYTHON_DOWNLOADS is {value}.")
    if os.environ.get("UV_OFFLINE", "").lower() in _TRUE:
        raise NoPython("None is downloaded, since UV_OFFLINE is set.")


def _search_path() -> Iterator[Path]:
    """A shim runs whichever version its manager has selected, so look behind it."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home() raises for a bare uid)
    shared = Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    yield from folder().glob("cpython-*/bin")
    yield from (Path(each) for each in os.get_exec_path() if Path(each).name not in ("", "shims"))
    yield Path(BASE_PYTHON).parent
    yield from Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or shared / "uv/python").glob("*/bin")
    yield from Path(os.environ.get("PYENV_ROOT") or home / ".pyenv").glob("versions/*/bin")
    yield from (prefix / "bin" for prefix in _conda_prefixes(home))


def _conda_prefixes(home: Path) -> Iterator[Path]:
    if active := os.environ.get("CONDA_PREFIX"):
        yield Path(active)
    if os.access(register := home / ".conda/environments.txt", os.R_OK):
        yield from map(Path, filter(None, register.read_text(errors="replace").splitlines()))


def _is_installation(python: Python) -> bool:
    """Not a wrapper, nor a virtual environment's copy, which a sandbox could not follow."""
    library = f"python{python.version.major}.{python.version.minor}/os.py"
    prefix = python.executable.parent.parent
    return any((prefix / lib / library).is_file() for lib in ("lib", "lib64"))


def _list(*options: str, **variables: str) -> list[Listed]:
    arguments = ["list", "--all-versions", "--output-format", "json", *options, "cpython"]
    listed = msgspec.json.decode(_uv(*arguments, variables=variables), type=list[Listed])
    return [
        each
        for each in listed
        if each.variant == "default" and SUPPORTED.contains(each.version, prereleases=False)
    ]


def _uv(
    *arguments: str,
    variables: dict[str, str] | None = None,
    seconds: float = LISTING_SECONDS,
    check: Callable[[], None] = lambda: None,
) -> bytes:
    index, deadline = indexes.operator_settings(), time.monotonic() + seconds
    with (
        tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as cache,
        subprocess.Popen(
            [uv.find_uv_bin(), "python", *arguments, "--cache-dir", cache, "--color", "never"],
            env=_variables(index) | (variables or {}),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        try:
            output, errors = _outcome(process, deadline, check)
        finally:
            process.kill()
    if process.returncode:
        raise NoPython(index.mask(errors.decode(errors="replace").strip()))
    return output


def _outcome(
    process: "subprocess.Popen[bytes]", deadline: float, check: Callable[[], None]
) -> tuple[bytes, bytes]:
    while time.monotonic() < deadline:
        try:
            return process.communicate(timeout=0.5)
        except subprocess.TimeoutExpired:
            check()
    raise NoPython("uv took too long, and was stopped.")


def _variables(index: indexes.IndexSettings) -> dict[str, str]:
    """The hub's own, with the proxy and the certificates that pip's settings may name."""
    defaults = {"UV_HTTP_RETRIES": "1"}  # So that a machine with no network soon says so.
    if proxy := index.variables.get("ALL_PROXY"):
        defaults["ALL_PROXY"] = proxy
    for mount in index.mounts:
        if mount.target == indexes.CERTIFICATES:
            defaults["SSL_CERT_FILE"] = mount.source
    # A sandbox cannot write bytecode, and would compile the standard library at every start.
    own = {"UV_PYTHON_INSTALL_DIR": str(folder()), "UV_COMPILE_BYTECODE": "1"}
    return defaults | dict(os.environ) | own
