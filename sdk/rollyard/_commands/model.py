"""`rollyard model`. Where the hub is installed, it adds `serve`."""

import json
import os
import sys
from typing import Any
from urllib.parse import quote

import click

from rollyard import _terminal
from rollyard._commands.options import Number, given, together
from rollyard._http import Api

Json = dict[str, Any]


field_options = together(
    click.option("--served-as", metavar="ID", help="The endpoint's id for it. By default, NAME."),
    click.option(
        "--api",
        type=click.Choice(["chat", "tokens"]),
        help="With `tokens`, it also takes vLLM's token-id completions.",
    ),
    click.option("--tokenizer", metavar="ID", help="A Hugging Face id, for --api tokens."),
    click.option("--key-env", metavar="VARIABLE", help="Take its key from this variable."),
    click.option("--ask-key", is_flag=True, help="Ask for its key, or read standard input."),
    click.option("--family", help="Such as qwen. By default, a guess from its id."),
    click.option("--input-price", type=Number(0), metavar="USD", help="For a million tokens."),
    click.option("--output-price", type=Number(0), metavar="USD", help="For a million tokens."),
    click.option("--concurrency", type=int, metavar="N", help="Calls at once, hub-wide (16)."),
    click.option("--timeout", type=Number(0), metavar="SECONDS", help="For each try (600)."),
    click.option("--retries", type=int, metavar="N", help="Further tries after a failure (5)."),
    _terminal.json_option,
)


@click.group()
def model() -> None:
    """Register the models that the hub may call.

    NAME is one of your own, or OWNER/NAME.
    """


@model.command("add")
@click.argument("name")
@click.option("--url", required=True, help="An OpenAI-compatible endpoint. It ends in /v1.")
@field_options
def add_model(name: str, as_json: bool, **options: Any) -> None:
    """Register a model. Its key is never an argument, so that no history keeps it."""
    added = Api().request("POST", "models", json={"name": name, **_fields(**options)})
    said = f"Added {added['name']}. Try it with: rollyard model check {added['name']}"
    click.echo(json.dumps(added) if as_json else said)


@model.command("list")
@_terminal.json_option
def list_models(as_json: bool) -> None:
    """List the models that you may call."""
    found = sorted(Api().every("models"), key=lambda each: each["name"])
    if_empty = "No models yet. `rollyard model serve` runs one, and `add` registers any."
    _terminal.print_list(found, ("name", "served_as", "family", "url"), if_empty, as_json)


@model.command("show")
@click.argument("name")
@_terminal.json_option
def show_model(name: str, as_json: bool) -> None:
    """Show a model's settings. Its key is never shown."""
    api = Api()
    _show(api.request("GET", _path(api, name)), as_json)


@model.command("set")
@click.argument("name")
@click.option("--url", help="Another host, port or scheme needs the key again.")
@click.option("--no-key", is_flag=True, help="Remove its key.")
@click.option("--no-prices", is_flag=True, help="Remove its prices.")
@field_options
def set_model(name: str, no_key: bool, no_prices: bool, as_json: bool, **options: Any) -> None:
    """Change a model. What is not named stays as it is."""
    removed: Json = {"key": ""} if no_key else {}
    removed |= {"input_price": None, "output_price": None} if no_prices else {}
    fields = _fields(**options)
    if both := sorted(fields.keys() & removed.keys()):
        raise click.UsageError(f"Give the {both[0].replace('_', ' ')} or remove it, not both.")
    if not (fields or removed):
        raise click.UsageError("Name something to change, such as --concurrency 64.")
    api = Api()
    _show(api.request("PATCH", _path(api, name), json=fields | removed), as_json)


@model.command("remove")
@click.argument("name")
@_terminal.json_option
def remove_model(name: str, as_json: bool) -> None:
    """Remove a model and erase its key. Its evaluations stay."""
    api = Api()
    path = _path(api, name)
    removed = api.request("GET", path)["name"]
    api.request("DELETE", path)
    click.echo(json.dumps({"name": removed, "removed": True}) if as_json else f"Removed {removed}.")


@model.command("check")
@click.argument("name")
@click.option("--prompt", default="", help="What to ask it. By default, to say hello.")
@_terminal.json_option
def check_model(name: str, prompt: str, as_json: bool) -> None:
    """Have the hub call a model once. The status is 1 if it gives no answer."""
    api = Api()
    check = api.request("POST", f"{_path(api, name)}/check", json={"prompt": prompt})
    if as_json:
        click.echo(json.dumps(check))
        sys.exit(not check["ok"])
    if not check["ok"]:
        raise click.ClickException(_terminal.printable(check["error"]))
    click.echo(_terminal.printable(check["reply"]) or "(No text.)")
    click.echo(f"It answered in {check['seconds']:.2f} s. {_spent(check)}", err=True)
    if tried := check.get("recordable"):
        verdict = f"It {'can' if tried['ok'] else 'cannot'} be recorded."
        said = f"{verdict} {tried['error'] or tried['warning']}".strip()
        click.echo(_terminal.printable(said), err=True)


def _path(api: Api, name: str) -> str:
    owner, _, bare = name.rpartition("/")
    if "/" in owner or not bare.strip("."):
        raise click.BadParameter("Name the model as name or owner/name.")
    owner = owner or api.request("GET", "me")["name"]
    return f"models/{quote(owner)}/{quote(bare)}"


def _fields(key_env: str | None, ask_key: bool, **options: Any) -> Json:
    fields = given(options)
    if key_env is not None and ask_key:
        raise click.UsageError("Give --key-env or --ask-key, not both.")
    if key_env is not None or ask_key:
        fields["key"] = _key(key_env)
    return fields


def _key(variable: str | None) -> str:
    """No error quotes the variable, in case it is the key itself."""
    if variable is not None:
        key = os.environ.get(variable, "")
        missing = "--key-env takes the name of a variable that is set, such as OPENAI_API_KEY."
    else:
        key = _typed_key()
        missing = "No key was given."
    if not (key := key.removeprefix("\ufeff").strip()):
        raise click.UsageError(missing)
    if not (key.isascii() and key.isprintable()):
        raise click.UsageError("A key is one line of ASCII.")
    return key


def _typed_key() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Key", hide_input=True, err=True))
    return sys.stdin.buffer.read().decode(errors="replace")


def _show(found: Json, as_json: bool) -> None:
    shown = {
        "Name": found["name"],
        "URL": found["url"],
        "Served as": found["served_as"],
        "API": found["api"],
        "Tokenizer": found["tokenizer"],
        "Key": "stored" if found["has_key"] else "none",
        "Family": found["family"] or "unknown",
        "Prices": _prices(found) and f"{_prices(found)} for a million tokens",
        "Concurrency": str(found["concurrency"]),
        "Time-out": f"{found['timeout']:g} s",
        "Retries": str(found["retries"]),
    }
    _terminal.print_result(found, shown, as_json)


def _prices(found: Json) -> str:
    if found["input_price"] is None:
        return ""
    return f"${found['input_price']:g} in and ${found['output_price']:g} out"


def _spent(check: Json) -> str:
    read, written, cost = check["input_tokens"], check["output_tokens"], check["cost"]
    if not (read or written):
        return "It does not count tokens, so costs will be unknown."
    price = "" if cost is None else f", for ${cost:.6f}"
    return f"It read {read:,} tokens and wrote {written:,}{price}."
