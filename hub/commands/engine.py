"""`rollyard model serve`."""

import importlib.util
import logging
import os
import socket
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from inference.engine.engine import Engine

_COUNT = click.IntRange(min=1)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _named_folders(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, Any], ...]:
    pairs = [each.partition("=")[::2] for each in given]
    if not all(map(all, pairs)):
        raise click.BadParameter("Write NAME=PATH, such as step-10=runs/step-10.")
    return tuple(
        (name, _FOLDER.convert(Path(path).expanduser(), option, context)) for name, path in pairs
    )


@click.command(context_settings={"show_default": True})
@click.argument("source", metavar="ID")
@click.option("--port", type=click.IntRange(0, 65535), default=8001, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option(
    "--api-key", envvar="ROLLYARD_ENGINE_KEY", show_envvar=True, help="Ask callers for this key."
)
@click.option("--served-as", metavar="NAME", help="The model's name in requests.  [default: ID]")
@click.option("--device", help="Such as cpu or cuda:1.  [default: cuda if there is one]")
@click.option(
    "--dtype",
    type=click.Choice(["float32", "bfloat16", "float16"]),
    help="Of the weights.  [default: bfloat16 on a GPU, else float32]",
)
@click.option(
    "--threads", type=click.IntRange(1, 1024), help="On a CPU.  [default: one for each core]"
)
@click.option(
    "--chat-template",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Jinja file to use in place of the model's template.",
)
@click.option(
    "--context",
    type=click.IntRange(min=2),
    help="Tokens of prompt and reply.  [default: the model's]",
)
@click.option("--max-tokens", type=_COUNT, default=1024, help="For a chat that sets no limit.")
@click.option("--max-batch", type=_COUNT, default=64, help="Choices that are written at once.")
@click.option("--max-queue", type=_COUNT, default=1024, help="Choices that may wait.")
@click.option(
    "--cache-mb",
    type=_COUNT,
    help="For keys and values.  [default: 2048, or 40% of a GPU's free memory]",
)
@click.option(
    "--lora",
    metavar="NAME=PATH",
    multiple=True,
    callback=_named_folders,
    help="Also serve the adapter that PEFT saved there, as the model NAME.",
)
@click.option(
    "--load-from",
    type=_FOLDER,
    help="Let callers load adapters and checkpoints from under this folder.",
)
@click.option("--quiet", is_flag=True, hidden=True)  # For a training run, which registers it.
def serve(
    source: str,
    host: str,
    port: int,
    api_key: str | None,
    chat_template: Path | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Run a Hugging Face model behind an OpenAI-compatible API.

    ID is the model's id, such as HuggingFaceTB/SmolLM2-135M-Instruct, or its folder. The folder
    of a LoRA adapter, such as a training run's checkpoint, is served on the base that it names.
    """
    from inference.engine import addresses, server
    from inference.engine.shapes import CannotServe

    _require_train_extra()
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        with addresses.bound(host, port) as listener:
            engine = _load(source, chat_template=_read(chat_template), **options)
            announce = partial(_announce, engine, listener, api_key)
            server.run(engine, listener, api_key, (lambda: None) if quiet else announce)
    except CannotServe as error:
        raise click.ClickException(str(error)) from None


def _require_train_extra() -> None:
    if missing := [
        name for name in ("torch", "transformers") if not importlib.util.find_spec(name)
    ]:
        raise click.ClickException(
            f"Serving a model needs {' and '.join(missing)}, from the `train` extra. "
            "In Rollyard's folder, run: .venv/bin/pip install --editable '.[train]'"
        )


def _read(template: Path | None) -> str | None:
    try:
        return template.read_text("utf-8-sig") if template else None
    except UnicodeDecodeError:
        raise click.ClickException(f"{template} is not UTF-8 text.") from None


def _load(source: str, **options: Any) -> "Engine":
    click.echo(f"Loading {source}.", err=True)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from inference.engine import loading

    return loading.load(source, loading.Options(**options))


def _announce(engine: "Engine", listener: socket.socket, key: str | None) -> None:
    from inference.engine import addresses

    url, limits = addresses.url_of(listener), engine.scheduler.limits
    if not addresses.is_loopback(listener):
        risk = "Its key travels unencrypted." if key else "With no --api-key, anyone may use it."
        click.echo(f"Warning: other machines can reach the engine. {risk}", err=True)
    if not engine.prompter.chats:
        click.echo("Warning: with no --chat-template, only /v1/completions works.", err=True)
    click.echo(
        f"Serving {engine.name} at {url}, on {engine.placement}, "
        f"with a context of {limits.context:,} tokens.\n"
        "Register it with a hub:\n\n"
        f"  {addresses.command_to_add(engine.name, url)}{' --ask-key' if key else ''}\n"
    )
