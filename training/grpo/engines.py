"""Bring new weights to the engine, each under a name of its own."""

import shutil
from pathlib import Path

import httpx

from training.grpo.rows import CannotLearn

LOADING_SECONDS = 1800
HEALTH_SECONDS = 60


class Engine:
    """For LoRA, whose routes both engines share. `weights` is the name of what it now serves."""

    def __init__(self, url: str, key: str, folder: Path, base: str) -> None:
        self.weights = base
        self._root = folder.resolve()
        self._loaded: list[str] = []
        self._http = httpx.Client(
            base_url=url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=LOADING_SECONDS,
            trust_env=False,
        )

    def folder(self, steps: int) -> Path:
        """Where to save the weights after so many steps, for `serve`."""
        return self._root / f"step-{steps}"

    def serve(self, steps: int) -> None:
        self._load(folder := self.folder(steps))
        self.weights = folder.name
        self._loaded.append(folder.name)

    def drop_old_weights(self) -> None:
        """Once the hub has been told of the new ones."""
        while len(self._loaded) > 1:
            self._unload(name := self._loaded.pop(0))
            shutil.rmtree(self._root / name)

    def require_alive(self) -> None:
        self._ask("GET", "/health", seconds=HEALTH_SECONDS)

    def _load(self, folder: Path) -> None:
        adapter = {"lora_name": folder.name, "lora_path": str(folder)}
        self._ask("POST", "/v1/load_lora_adapter", adapter)

    def _unload(self, name: str) -> None:
        self._ask("POST", "/v1/unload_lora_adapter", {"lora_name": name})

    def _ask(
        self, method: str, path: str, body: object = None, seconds: float = LOADING_SECONDS
    ) -> None:
        try:
            response = self._http.request(method, path, json=body, timeout=seconds)
        except httpx.HTTPError as error:
            raise CannotLearn(f"The engine has stopped answering: {error!r}.") from None
        if not response.is_success:
            status, words = response.status_code, response.text[:500]
            raise CannotLearn(f"The engine answered {path} with {status}: {words}")


class BuiltinWithFullWeights(Engine):
    def _load(self, folder: Path) -> None:
        self._ask("POST", "/v1/load_checkpoint", {"name": folder.name, "path": str(folder)})

    def _unload(self, name: str) -> None:
        self._ask("POST", "/v1/unload_checkpoint", {"name": name})


class VllmWithFullWeights(Engine):
    def _load(self, folder: Path) -> None:
        # Pausing also drops the cached prompts, which the old weights computed.
        self._ask("POST", "/pause?mode=wait&clear_cache=true")
        call = {"method": "reload_weights", "kwargs": {"weights_path": str(folder)}}
        self._ask("POST", "/collective_rpc", call)
        self._ask("POST", "/resume")

    def _unload(self, name: str) -> None:
        """They were overwritten."""


FULL_WEIGHTS = {"builtin": BuiltinWithFullWeights, "vllm": VllmWithFullWeights}
