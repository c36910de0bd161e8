"""What a server's YAML says of it, of the agent that plays it, and of its data."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....wire import Json
from ..base import Unfit

SERVERS, AGENTS, MODELS = "resources_servers", "responses_api_agents", "responses_api_models"
_KINDS = {SERVERS, AGENTS, MODELS, "environment_servers"}
_OWN_IMPORT = re.compile(rf"^\s*from {SERVERS}\.(\w+)\.(\w+)", re.MULTILINE)


@dataclass
class Settings:
    """A manifest's `arguments`."""

    config: str = ""  # The stem of a file in configs/.
    # Over the server's own.
    settings: dict[str, Any] = field(default_factory=dict)
    # Each split's JSONL file in the upload, in place of the config's datasets.
    data: dict[str, str] = field(default_factory=dict)


@dataclass
class Config:
    instance: str  # What other servers call it.
    package: str  # Its folder's name under resources_servers/.
    server: Json
    agent_kind: str = ""
    agent: Json = field(default_factory=dict)

    @property
    def datasets(self) -> list[Json]:
        return [*(self.server.get("datasets") or ()), *(self.agent.get("datasets") or ())]

    def references(self) -> Iterator[tuple[str, str]]:
        """The kind and name of each server that this one calls."""
        return _references(self.server)


def read(folder: Path, settings: Settings) -> Config:
    if (path := _chosen(folder, settings.config)) is None:
        package = _package_by_imports(folder)
        return Config(package, package, {"entrypoint": "app.py"} | settings.settings)
    omegaconf = importlib.import_module("omegaconf")
    whole = omegaconf.OmegaConf.load(path)
    plain = omegaconf.OmegaConf.to_container(whole)
    if len(servers := list(_instances(plain, SERVERS))) != 1:
        raise Unfit(f"{path.name} defines {len(servers)} resources servers, and a release is one.")
    instance, package, _ = servers[0]
    own = whole[instance][SERVERS][package]
    own.merge_with(settings.settings)
    try:
        server = omegaconf.OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    except omegaconf.errors.OmegaConfBaseException as error:
        problem = str(error).splitlines()[0]
        raise Unfit(f"{path.name}: {problem}. Set {error.key} in `arguments.settings`.") from None
    return Config(
        instance, package, _rooted(server, package, folder), *_agent(plain, package, folder)
    )


def _chosen(folder: Path, stem: str) -> Path | None:
    """By default the only one, or the one that is named after its server."""
    paths = {path.stem: path for path in sorted(folder.glob("configs/*.yaml"))}
    if not (stem or paths):
        return None
    own = [name for name, path in paths.items() if _is_named_after_server(path)]
    if (stem := stem or next(iter(paths if len(paths) == 1 else own), "")) in paths:
        return paths[stem]
    raise Unfit(f"`arguments.config` must be one of its configs: {', '.join(paths) or 'none'}.")


def _is_named_after_server(path: Path) -> bool:
    document = importlib.import_module("yaml").safe_load(path.read_bytes())
    return any(package == path.stem for _, package, _ in _instances(document, SERVERS))


def _package_by_imports(folder: Path) -> str:
    imports = _OWN_IMPORT.findall((folder / "app.py").read_text())
    return next((name for name, inner in imports if any(folder.glob(f"{inner}*"))), "server")


def _instances(document: Any, kind: str) -> Iterator[tuple[str, str, Json]]:
    for instance, block in document.items() if isinstance(document, dict) else ():
        if isinstance(block, dict):
            yield from ((instance, *each) for each in (block.get(kind) or {}).items())


def _agent(document: Json, package: str, folder: Path) -> tuple[str, Json]:
    for _, kind, agent in _instances(document, AGENTS):
        return kind, _rooted(agent, package, folder)
    return "", {}


def _rooted(value: Any, package: str, folder: Path) -> Any:
    """Paths start from the top of NeMo Gym's repository, which a copied folder has left."""
    prefix = f"{SERVERS}/{package}/"
    match value:
        case dict():
            return {key: _rooted(inner, package, folder) for key, inner in value.items()}
        case list():
            return [_rooted(item, package, folder) for item in value]
        case str() if value.startswith(prefix):
            return str(folder / value.removeprefix(prefix))
    return value


def _references(value: Any) -> Iterator[tuple[str, str]]:
    match value:
        case {"type": str(kind), "name": str(name)} if kind in _KINDS:
            yield kind, name
        case dict() | list():
            for inner in value.values() if isinstance(value, dict) else value:
                yield from _references(inner)
