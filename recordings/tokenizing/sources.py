"""Read a tokenizer from Hugging Face or from a folder. None of a repository's code is run."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from django.conf import settings

from inference.shapes import Json
from rollyard import HubError

DEFINITION, CONFIG, MODEL = "tokenizer.json", "tokenizer_config.json", "config.json"
TEMPLATE, PROCESSOR_TEMPLATE = "chat_template.jinja", "chat_template.json"
NAMES = DEFINITION, CONFIG, MODEL, TEMPLATE, PROCESSOR_TEMPLATE
LARGEST = 64 * 2**20
_NAME_IT = "Name a Hugging Face id, or a folder, with `rollyard model set NAME --tokenizer ID`."


class Parts(NamedTuple):
    definition: bytes
    template: str
    special_tokens: dict[str, str]
    vocabulary: int | None


def stamp(source: str) -> str:
    """It changes with a folder's files. An id is read once, and `id@revision` names another."""
    if not _is_folder(source):
        return ""
    stats = {name: path.stat() for name, path in _in_folder(source).items()}
    facts = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def read(source: str) -> Parts:
    paths = _in_folder(source) if _is_folder(source) else _downloaded(source)
    if DEFINITION not in paths:
        raise unusable(source, f"It has no {DEFINITION}.")
    files = {name: _content(source, path) for name, path in paths.items()}
    config = _document(source, files, CONFIG)
    return Parts(
        files[DEFINITION],
        _template(source, files, config),
        {name: text for name, value in config.items() if (text := _special_token(name, value))},
        _vocabulary(_document(source, files, MODEL)),
    )


def unusable(source: str, why: str, hint: str = _NAME_IT) -> HubError:
    return HubError(422, "bad_tokenizer", f"The tokenizer {source!r} cannot be used. {why}", hint)


def _is_folder(source: str) -> bool:
    return source.startswith(("/", ".", "~"))


def _in_folder(source: str) -> dict[str, Path]:
    if not source.startswith("/"):
        raise unusable(source, "A folder is named by its whole path, on the hub's machine.")
    folder = Path(source).resolve()
    if not any(folder.is_relative_to(Path(each).resolve()) for each in settings.MODEL_FOLDERS):
        hint = "The operator can add it to ROLLYARD_MODEL_FOLDERS."
        raise unusable(source, "The hub reads no tokenizer from that folder.", hint)
    try:
        return {name: folder / name for name in NAMES if (folder / name).is_file()}
    except OSError as error:
        raise unusable(source, f"{error.strerror}.") from None


def _downloaded(source: str) -> dict[str, Path]:
    paths = {name: _download(source, name) for name in NAMES}
    return {name: path for name, path in paths.items() if path}


def _download(source: str, name: str) -> Path | None:
    """None only if the file is not there. A template that is missed would be replaced for good."""
    from huggingface_hub import errors, hf_hub_download

    repository, _, revision = source.partition("@")
    cache = settings.DATA_DIR / "tokenizers"
    try:
        return Path(hf_hub_download(repository, name, revision=revision or None, cache_dir=cache))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError:
        hint = "The operator can give the hub an HF_TOKEN that may read it."
        raise unusable(source, "Its repository is gated.", hint) from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise unusable(source, "Hugging Face has no such model.") from None
    except Exception as error:  # Its HTTP library, and so its errors, vary by version.
        cause = error.__cause__ or error
        # A mirror's 404 lacks the header by which the client knows a missing file.
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404:
            return None
        said = (str(cause) or type(cause).__name__).splitlines()[0][:200].rstrip(".")
        raise unusable(source, f"It could not be downloaded: {said}.") from None


def _content(source: str, path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST:
            raise unusable(source, f"Its {path.name} is over {LARGEST // 2**20} MB.")
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise unusable(source, f"Its {path.name} cannot be read: {error.strerror}.") from None


def _document(source: str, files: dict[str, bytes], name: str) -> Json:
    """With Python's reader, since transformers wrote `Infinity` in hybrid models' settings."""
    try:
        return msgspec.convert(json.loads(files.get(name, b"{}")), Json)
    except (ValueError, RecursionError) as error:
        raise unusable(source, f"Its {name} is not a JSON object: {error}.") from None


def _template(source: str, files: dict[str, bytes], config: Json) -> str:
    try:
        template = files.get(TEMPLATE, b"").decode()
    except UnicodeDecodeError:
        raise unusable(source, f"Its {TEMPLATE} is not UTF-8.") from None
    for document in config, _document(source, files, PROCESSOR_TEMPLATE):
        template = template or _default(document.get("chat_template"))
    if not template.strip() or "\0" in template:
        hint = f"Use an instruction-tuned model, or a folder with a {TEMPLATE} of your own."
        raise unusable(source, "It has no chat template.", hint)
    return template


def _default(template: Any) -> str:
    match template:
        case str():
            return template
        case {"name": "default", "template": str(text)}:
            return text
        case list():
            return next(filter(None, map(_default, template)), "")
    return ""


def _special_token(name: str, value: Any) -> str:
    text = value.get("content") if isinstance(value, dict) else value
    return text if name.endswith("_token") and isinstance(text, str) else ""


def _vocabulary(config: Json) -> int | None:
    match config:
        case {"text_config": {"vocab_size": int(size)}} | {"vocab_size": int(size)}:
            return size if 0 < size < 2**31 else None
    return None
