"""Import an environment's app, however its author's imports expect to be run."""

import importlib
import importlib.util
import sys
import tomllib
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .... import watching
from .. import aliases, importing
from ..base import Unfit
from . import layout

SERVER = "openenv.core.env_server.http_server"


class Served(NamedTuple):
    app: Any
    server: Any  # The `HTTPEnvServer` behind its routes.


def library() -> Any:
    if not importlib.util.find_spec("openenv"):
        raise Unfit("Before 0.2, OpenEnv had no sessions. Depend on a later `openenv`.")
    # Gradio is most of its import, and it does without. An author's own import still finds it.
    sys.modules["gradio"] = None  # type: ignore[assignment]
    try:
        with watching.looking_away():
            return importlib.import_module(SERVER)
    finally:
        del sys.modules["gradio"]


def load(entry: str, library: Any) -> Served:
    served = _note_servers(library.HTTPEnvServer)
    module, _, attribute = entry.partition(":")
    if (app := getattr(_import(module), attribute, None)) is None:
        raise Unfit(f"{module} has no `{attribute}`.")
    if not served:
        raise Unfit(f"{entry} has routes of its own. It needs those that `create_app` makes.")
    return Served(app, next((each for each in served if each.app is app), served[-1]).server)


def _note_servers(kind: Any) -> list[Served]:
    served: list[Served] = []
    register = kind.register_routes

    def register_routes(server: Any, app: Any, *args: Any, **kwargs: Any) -> None:
        register(server, app, *args, **kwargs)
        served.append(Served(app, server))

    kind.register_routes = register_routes
    return served


def _import(module: str) -> ModuleType:
    """From its own folder, as its container does, or else as part of its package."""
    parts = module.split(".")
    path = Path.cwd().joinpath(*parts)
    if not (path.is_dir() or path.with_suffix(".py").exists()):
        importing.add_roots()
        return importlib.import_module(module)
    depth = parts.index("server") if "server" in parts else 0
    home, inner = Path.cwd().joinpath(*parts[:depth]), ".".join(parts[depth:])
    package = _package_name(home)
    importing.add_roots(home)
    aliases.add(package, home)
    aliases.add(f"envs.{package}", home)
    try:
        return importlib.import_module(inner)
    except ImportError as error:
        if not _is_from_relative_import(error):
            raise
    _forget(home)
    return importlib.import_module(f"{package}.{inner}")


def _package_name(home: Path) -> str:
    """Most map it to "." in pyproject.toml."""
    tools = tomllib.loads(_text(home / "pyproject.toml")).get("tool", {})
    for name, folder in tools.get("setuptools", {}).get("package-dir", {}).items():
        if name and Path(folder) == Path():
            return str(name)
    if home != Path.cwd():
        return home.name
    return layout.field(_text(home / layout.SPEC), "name").replace("-", "_") or "environment"


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig") if path.exists() else ""


def _is_from_relative_import(error: BaseException | None) -> bool:
    while error and "relative import" not in str(error):
        error = error.__context__
    return error is not None


def _forget(home: Path) -> None:
    """Or the second attempt would mix its classes with the first one's."""
    for name, module in list(sys.modules.items()):
        if home in Path(getattr(module, "__dict__", {}).get("__file__") or "/").parents:
            del sys.modules[name]
