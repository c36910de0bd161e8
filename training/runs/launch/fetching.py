"""`python -m training.runs.launch.fetching BASE REVISION FOLDER` lays a base model out there.

The folder links to weights, settings and tokenizer alone. So whatever else the repository or the
cache holds, an engine finds no code to run, and no pickle to load. The trainer reads the cache,
since the base's own name has to go into its adapters.
"""

import fnmatch
import sys
from pathlib import Path

WEIGHTS = "model*.safetensors"
WANTED = [
    *(WEIGHTS, "model.safetensors.index.json", "config.json", "generation_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("tokenizer.model", "vocab.json", "merges.txt", "chat_template.jinja", "chat_template.json"),
    *("preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json"),
]


def fetch(base: str, revision: str, folder: Path) -> None:
    source = Path(base) if base.startswith("/") else _download(base, revision)
    names = [path.name for path in source.iterdir() if path.is_file()]
    for needed in "config.json", WEIGHTS:
        if not fnmatch.filter(names, needed):
            raise FileNotFoundError(f"It has no {needed}.")
    folder.mkdir(parents=True)
    for pattern in WANTED:
        for name in fnmatch.filter(names, pattern):
            (folder / name).symlink_to((source / name).resolve())


def _download(base: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download

    snapshot = snapshot_download(
        base, revision=revision or None, allow_patterns=WANTED, ignore_patterns="*/*"
    )
    return Path(snapshot)


if __name__ == "__main__":
    try:
        fetch(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:  # The client's HTTP library, and so its errors, vary by version.
        sys.exit(str(error) or type(error).__name__)
