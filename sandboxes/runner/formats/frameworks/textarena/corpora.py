"""Word games call `nltk.download` whenever they are made. Only a load may let that through."""

import importlib
import re
from pathlib import Path
from typing import Any

from .... import imports
from ..base import Unfit

FOLDER = "nltk_data"  # In the package, for a hub whose builds cannot reach NLTK's index.
_KINDS = ("corpora", "taggers", "tokenizers")
_may_download = True


def download_only_what_is_missing() -> None:
    imports.run_after({"nltk": _guard})


def forbid_downloads() -> None:
    global _may_download
    _may_download = False


def explained(error: LookupError, game: str) -> Exception:
    if not (missing := re.search(r"Resource \W*(?:93m)?(\w+).* not found", str(error))):
        return error
    return Unfit(
        f"{game} needs NLTK's {missing[1]!r}, which could not be downloaded. "
        f"Put it in the package, with `python -m nltk.downloader -d {FOLDER} {missing[1]}`."
    )


def _guard(nltk: Any) -> None:
    nltk.data.path.insert(0, str(Path.cwd() / FOLDER))
    fetch = nltk.download

    def download(wanted: Any, *arguments: Any, **options: Any) -> bool:
        names = [wanted] if isinstance(wanted, str) else wanted
        missing = [name for name in names if not _is_here(name)]
        return not missing or (_may_download and bool(fetch(missing, *arguments, **options)))

    nltk.download = download


def _is_here(name: str) -> bool:
    roots = importlib.import_module("nltk.data").path
    paths = (
        Path(root, kind, name + end) for root in roots for kind in _KINDS for end in ("", ".zip")
    )
    return any(path.exists() for path in paths)
