"""Whether a model can be trained, by its file list, its config.json and its tokenizer alone."""

import contextlib
import importlib.util
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from inference.shapes import Json
from nodes import connections
from rollyard import HubError

CONFIG = "config.json"
WEIGHTS = "model.safetensors", "model.safetensors.index.json"
LARGEST_CONFIG = 8 * 2**20
LONGEST_SOURCE = 200
PATIENCE_SECONDS = 20
# They also take images, and transformers loads them as causal language models all the same.
_ALSO_CAUSAL = "gemma3", "gemma3n", "gemma4"
# Of these it loads the text model alone, under other names. vLLM would silently skip that adapter.
_CAUSAL_IN_PART = "llama4", "qwen3_5", "qwen3_5_moe"
_EXAMPLE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_NAME_ONE = f"Give a Hugging Face id, such as {_EXAMPLE}, or a folder's whole path."


class Base(NamedTuple):
    name: str
    # The commit that an id meant. A folder has none.
    revision: str = ""

    @property
    def tokenizer(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name


def inspect(source: str) -> tuple[Base, Json]:
    """Of a folder, an id, or `id@revision`. Also gives its config."""
    connections.give_back()
    is_folder = source.startswith(("/", ".", "~"))
    base, names, path = _in_folder(source) if is_folder else _on_hugging_face(source)
    if len(base.tokenizer) > LONGEST_SOURCE:
        raise _unusable(source, "Its name is too long.", "Copy it to a shorter one.")
    config = _config(source, names, path)
    _require_no_code(source, config)
    _require_causal(source, config)
    _require_plain_weights(source, names, config)
    _require_chat(base)
    return base, config


def _in_folder(source: str) -> tuple[Base, list[str], Path | None]:
    if not source.startswith("/"):
        raise _unusable(source, "A folder is named by its whole path, on the hub's machines.")
    try:
        folder = Path(source).resolve()
        if not any(folder.is_relative_to(Path(at).resolve()) for at in settings.MODEL_FOLDERS):
            hint = "The operator can add it to ROLLYARD_MODEL_FOLDERS."
            raise _unusable(source, "The hub reads no model from that folder.", hint)
        names = [path.name for path in folder.iterdir() if path.is_file()]
    except (OSError, RuntimeError) as error:
        raise _unusable(source, f"{getattr(error, 'strerror', error)}.") from None
    return Base(source.rstrip("/")), names, folder / CONFIG


def _on_hugging_face(source: str) -> tuple[Base, list[str], Path | None]:
    import huggingface_hub

    name, _, revision = source.strip().partition("@")
    with _asking(source):
        found = huggingface_hub.model_info(
            name, revision=revision or None, timeout=PATIENCE_SECONDS
        )
        base = Base(found.id or name, found.sha or revision)
        if CONFIG not in (names := [each.rfilename for each in found.siblings or ()]):
            return base, names, None
        path = huggingface_hub.hf_hub_download(
            base.name, CONFIG, revision=found.sha, cache_dir=settings.DATA_DIR / "tokenizers"
        )
    return base, names, Path(path)


@contextlib.contextmanager
def _asking(source: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError:
        hint = "Accept its terms, and have the operator give the hub and its workers an HF_TOKEN."
        raise _unusable(source, "Its repository is gated.", hint) from None
    except errors.RevisionNotFoundError:
        hint = "After the @, give a branch, tag or commit. Without one, it is `main`."
        raise _unusable(source, "Its repository has no such revision.", hint) from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise _unknown(source) from None
    except Exception as error:  # Its HTTP library, and so its errors, vary by version.
        # A mirror's answer lacks the header by which the client knows a missing model.
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (403, 404):
            raise _unknown(source) from None
        said = (str(error) or type(error).__name__).splitlines()[0][:200].rstrip(".")
        hint = "Try again, or download it to a folder of the hub's and name that."
        raise _unusable(source, f"Hugging Face could not be asked for it: {said}.", hint) from None


def _config(source: str, names: Collection[str], path: Path | None) -> Json:
    if path is None or CONFIG not in names:
        if "adapter_config.json" in names:
            hint = "Name its base model, or merge the two with PEFT's `merge_and_unload`."
            raise _unusable(source, "It is an adapter, and not a whole model.", hint)
        raise _unusable(source, f"It has no {CONFIG}.", "Name one that transformers saved.")
    try:
        with path.open("rb") as file:
            config = json.loads(file.read(LARGEST_CONFIG))
    except (OSError, ValueError, RecursionError):
        config = None
    if not isinstance(config, dict):
        raise _unusable(source, f"Its {CONFIG} is not a JSON object.", "Save the model again.")
    return config


def _require_no_code(source: str, config: Json) -> None:
    if config.get("auto_map") and not _is_in_transformers(str(config.get("model_type"))):
        hint = "Choose one whose architecture is part of transformers."
        raise _unusable(source, "It needs its own code, which the hub never runs.", hint)


def _is_in_transformers(model_type: str) -> bool:
    """Many repositories still carry code that it has since taken in. Importing it takes seconds."""
    package = importlib.util.find_spec("transformers")
    if not (package and package.origin and re.fullmatch(r"[\w-]{1,100}", model_type)):
        return False
    return Path(package.origin).with_name("models").joinpath(model_type.replace("-", "_")).is_dir()


def _require_causal(source: str, config: Json) -> None:
    listed = config.get("architectures")
    kinds = list(map(str, listed)) if isinstance(listed, list) else []
    is_causal = any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in kinds)
    if is_causal or config.get("model_type") in _ALSO_CAUSAL:
        return
    if config.get("model_type") in _CAUSAL_IN_PART:
        hint = "Load it with `AutoModelForCausalLM`, and name a saved copy with its tokenizer."
        raise _unusable(source, "Its text model has to be taken out of it first.", hint)
    why = f"It is a {kinds[0][:100]}" if kinds else f"Its {CONFIG} names no architecture"
    hint = f"Choose one that writes text token by token, such as {_EXAMPLE}."
    raise _unusable(source, f"{why}, and training needs a causal language model.", hint)


def _require_plain_weights(source: str, names: Collection[str], config: Json) -> None:
    if not any(name in names for name in WEIGHTS):
        why = f"It has no {WEIGHTS[0]}, and loading a pickle could run code."
        raise _unusable(source, why, "Save it again with `save_pretrained`, and name that copy.")
    if config.get("quantization_config"):
        raise _unusable(source, "Its weights are quantised.", "Name the model it was made from.")


def _require_chat(base: Base) -> None:
    from recordings.tokenizing import copies  # Or every process of the hub would load NumPy.

    try:
        copies.of(base.tokenizer)
    except HubError as error:
        if error.code != "bad_tokenizer":
            raise
        why = error.detail.partition(" cannot be used. ")[2]
        hint = "Choose an instruction-tuned model with a tokenizer.json and a chat template."
        raise _unusable(base.name, why, hint) from None


def _unknown(source: str) -> HubError:
    detail = f"Hugging Face has no model {source!r}, or none that the hub may read."
    return HubError(422, "unknown_base", detail, _NAME_ONE)


def _unusable(source: str, why: str, hint: str = _NAME_ONE) -> HubError:
    return HubError(422, "bad_base", f"The base model {source!r} cannot be trained. {why}", hint)
