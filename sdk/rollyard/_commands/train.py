"""`rollyard train`."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from rollyard import _documents, _jobs, _terminal, _training
from rollyard._commands import schedules
from rollyard._commands.options import FILE, Number, count_option, given
from rollyard._http import Api

Json = dict[str, Any]


def _config(context: click.Context, option: object, path: Path | None) -> Json:
    found = _documents.read(path) if path else {}
    if not isinstance(found, dict) or not isinstance(found.get("harness", {}), dict):
        raise click.BadParameter(f"{path} must hold one object, and its `harness` be another.")
    return found


def _moment(context: click.Context, option: object, text: str | None) -> str | None:
    try:
        return None if text is None else datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter("Write it like 2030-01-31T22:00, or with a zone.") from None


@click.command()
@click.argument("environments", metavar="ENV...", nargs=-1)
@click.option("--base", metavar="ID", help="The model to train, by its Hugging Face id.")
@count_option("--steps", "Updates of the weights.")
@count_option("--batch-size", "Tasks in a step.")
@count_option("--group-size", "Episodes for each task.", least=2)
@count_option("--max-tokens", "The most that the model may write in a turn.")
@click.option(
    "--learning-rate", type=Number(0, 1, min_open=True), metavar="X", help="Of the optimiser."
)
@count_option("--lora-rank", "With 0, every weight is trained.", least=0)
@count_option("--seed", "Of the tasks, the samples and the adapter.", least=0)
@click.option(
    "--benchmark",
    "benchmarks",
    metavar="ID|NAME",
    multiple=True,
    help="Rank the weights on its leaderboard, beside the models there. Repeatable.",
)
@click.option(
    "--config",
    type=FILE,
    callback=_config,
    help="TOML or JSON, with any field of the request. Options override it.",
)
@click.option("--name", help="What to call it in lists and on leaderboards.")
@click.option("--owner", help="An organisation of yours. Defaults to you.")
@count_option("--gpus", "On each node. Defaults to 1 where a worker has one.", least=0)
@count_option("--processes", "CPU slots on each node, for a run with no GPUs. Defaults to 1.")
@count_option("--nodes", "Workers that train it together.")
@click.option("--priority", type=int, metavar="N", help="Among its owner's runs. Higher is sooner.")
@click.option(
    "--start-at",
    metavar="TIME",
    callback=_moment,
    help="Start no sooner. Without a zone, it is this machine's time.",
)
@click.option("--cron", metavar="EXPRESSION", help="Start such a run each time, and none now.")
@click.option("--timezone", metavar="ZONE", help="Of --cron. Defaults to UTC.")
@click.option("--detach", is_flag=True, help="Do not wait for it.")
@_terminal.json_option
def train(config: Json, detach: bool, as_json: bool, **options: Any) -> None:
    """Train a model on some environments, and wait for it.

    Ctrl-C stops the waiting, and not the run. `rollyard training` steers it.
    """
    chosen = given(options)
    timing = {name: chosen.pop(name) for name in ("cron", "timezone") if name in chosen}
    wanted = _request(config, chosen)
    if timing and "cron" not in timing:
        raise click.UsageError("--timezone is for --cron. --start-at takes its own, as in +02:00.")
    api = Api()
    if timing:
        schedules.show(_jobs.ask(api, schedules.ROUTE, json=timing | {"run": wanted}), as_json)
    else:
        run = _jobs.ask(api, "training", json=wanted)
        _see_through(api, run, detach, as_json)


def _see_through(api: Api, run: Json, detach: bool, as_json: bool) -> None:
    if detach:
        _training.show(api, run, as_json)
    else:
        for warning in run["warnings"]:
            click.secho(_terminal.printable(warning), fg="yellow", err=True)
        click.echo(f"Training: {_training.page(api, run)}", err=True)
        _training.wait(api, run, as_json)


def _request(config: Json, chosen: Json) -> Json:
    if "max_tokens" in chosen:
        chosen["harness"] = config.get("harness", {}) | {"max_tokens": chosen.pop("max_tokens")}
    if "benchmarks" in chosen:
        held_out = config["held_out"] if isinstance(config.get("held_out"), dict) else {}
        chosen["held_out"] = held_out | {"benchmarks": chosen.pop("benchmarks")}
    wanted = config | chosen
    if "environments" not in wanted:
        raise click.UsageError("Name an environment, as owner/name or owner/name@version.")
    if "base" not in wanted:
        raise click.UsageError("Name the model to train with --base, such as Qwen/Qwen3-0.6B.")
    return wanted
