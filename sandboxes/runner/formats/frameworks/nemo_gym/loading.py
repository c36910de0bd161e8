"""Run a server's app.py up to the moment when it would start serving."""

import difflib
import importlib
import importlib.metadata
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .... import loopback, watching
from ....wire import Json
from .. import aliases, importing
from ..base import Unfit
from . import judges
from .configs import MODELS, SERVERS, Config

_NOWHERE = dict(zip(("host", "port"), loopback.ADDRESS, strict=True))
_NO_RAY = "It runs its work on a Ray cluster, and an episode has none."


class _WouldServe(BaseException):
    """Not an `Exception`, so that it passes through an author's `except Exception`."""


def folder_of(entry: str) -> Path:
    if entry.endswith(".py"):
        return (Path.cwd() / entry).parent
    library = importlib.util.find_spec("nemo_gym")
    assert library and library.origin
    apps = Path(library.origin).parent.parent.glob(f"{SERVERS}/*/app.py")
    if entry not in (folders := {app.parent.name: app.parent for app in apps}):
        nearest = difflib.get_close_matches(entry, folders, n=1, cutoff=0)[0]
        raise Unfit(f"NeMo Gym has no server {entry!r}; the nearest is {nearest!r}.")
    return folders[entry]


def load(folder: Path, config: Config) -> Any:
    """The server's ASGI app, without the middleware that turns exceptions into replies."""
    _refuse_companions(config)
    own: Json = config.server | _NOWHERE
    whole = {name: {kind: {name: _NOWHERE}} for kind, name in config.references()}
    whole[config.instance] = {SERVERS: {config.package: own}}
    os.environ["NEMO_GYM_CONFIG_DICT"] = json.dumps(whole)  # Or it would read the command line.
    aliases.add(f"{SERVERS}.{config.package}", folder)
    # Before it leaves the upload, where the library puts its caches.
    _import_library().SimpleServer.run_webserver = classmethod(_stop)
    importing.add_roots()
    sys.path.insert(0, str(folder))
    os.chdir(folder)
    kind = _server_class(folder / own.get("entrypoint", "app.py"))
    if kind.ray_enabled or (kind.ray_enabled is None and "ray" in sys.modules):
        raise Unfit(_NO_RAY)
    settings = kind.model_fields["config"].annotation.model_validate(
        own | {"name": config.instance}
    )
    client = judges.client(whole, _NOWHERE)
    return kind(config=settings, server_client=client).setup_webserver()


def _refuse_companions(config: Config) -> None:
    if config.server.get("sandbox_provider"):
        raise Unfit("It starts containers through a sandbox provider, which an episode cannot.")
    for kind, name in config.references():
        if kind != MODELS:
            raise Unfit(f"It calls another server, {name} ({kind}), and a release is one server.")
        if not os.environ.get("OPENAI_BASE_URL", "").startswith(loopback.URL):
            raise Unfit(
                f"It calls the model server {name!r}. To have one of your models answer, "
                f'add models = {{ {name} = "YOUR-MODEL" }} to the [harness] of rollyard.toml.'
            )


def _server_class(path: Path) -> Any:
    sys.argv = [str(path)]
    # Unlike runpy's, this module stays, and pydantic and pickle look names up in it later.
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(main))
    except _WouldServe as stopped:
        return stopped.args[0]
    except ModuleNotFoundError as error:
        if error.name == "ray":
            raise Unfit(_NO_RAY) from None
        raise Unfit(f"{error}. Add what the server needs to `dependencies`.") from None
    raise Unfit(f"{path.name} should finish with YourServer.run_webserver().")


def _import_library() -> Any:
    """It reads Ray's version, to install the same for the servers that it would start."""
    version = importlib.metadata.version
    vars(importlib.metadata)["version"] = lambda name: "0" if name == "ray" else version(name)
    try:
        with watching.looking_away():
            importlib.import_module("nemo_gym.base_resources_server")
        return importlib.import_module("nemo_gym.server_utils")
    finally:
        vars(importlib.metadata)["version"] = version


def _stop(kind: type) -> NoReturn:
    raise _WouldServe(kind)
