"""Read settings that a person saved as TOML or JSON."""

import json
import tomllib
from pathlib import Path
from typing import Any

import click


def read(path: Path) -> Any:
    """What it gives can be sent as JSON."""
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        is_json = text.lstrip().startswith("{") or path.suffix.lower() == ".json"
        found = json.loads(text) if is_json else tomllib.loads(text)
        json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    except UnicodeError:
        raise click.BadParameter(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except TypeError:
        raise click.BadParameter(f"{path} has a date or a time. Put it in quotes.") from None
    except (ValueError, RecursionError) as error:
        form = "JSON" if is_json else "TOML"
        raise click.BadParameter(f"{path} cannot be read as {form}: {error}.") from None
    return found
