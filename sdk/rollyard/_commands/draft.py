"""`rollyard draft`."""

import json
import sys
from typing import Any

import click

from rollyard import _jobs, _terminal
from rollyard._commands.options import FILE, count_option, given
from rollyard._http import Api

Json = dict[str, Any]

OF_A_DRAFT = ("name", "weak", "strong", "dependencies")
OF_A_TABLE = ("count", "split", "solver", "facts", "hops")


@click.command()
@click.argument("description", required=False)
@click.option("--model", metavar="NAME", required=True, help="The model that writes.")
@count_option("--rounds", "The most that it gets. Defaults to 5, or 10 with --add-to.")
@count_option("--token-budget", "For all models together. Defaults to 500,000.")
@count_option("--max-tokens", "The most that a model may write in a turn. Defaults to 8,192.")
@click.option("--name", help="NAME or OWNER/NAME. By default the model chooses.")
@click.option("--weak", metavar="NAME", help="A model that must not beat --strong.")
@click.option("--strong", metavar="NAME", help="A better model, which plays the same tasks.")
@click.option("--dependency", "dependencies", multiple=True, help="It may import this. Repeatable.")
@click.option("--add-to", "environment", metavar="ENV", help="Add tasks to this table instead.")
@count_option("--count", "How many to add. Defaults to 20.")
@click.option("--split", metavar="NAME", help="Where to add them. Defaults to train.")
@click.option("--solver", metavar="NAME", help="A model that must answer each, if not --model.")
@click.option("--facts", type=FILE, help="A table of subject, relation and object to ask about.")
@count_option("--hops", "How many facts a question chains. Defaults to 2.")
@_terminal.json_option
def draft(as_json: bool, **options: Any) -> None:
    """Have a model write an environment, or more tasks for a table.

    DESCRIPTION says what is wanted. It exits with 1 if nothing was kept. Ctrl-C cancels.
    """
    wanted = given(options)
    _require_one_purpose(wanted)
    api, console = Api(), _terminal.console()
    run = _start(api, wanted)
    console.print(f"Follow it at {api.url}{run['page']}")
    try:
        _jobs.follow(api, run["job"], console)
    except KeyboardInterrupt:
        api.request("POST", f"jobs/{run['job']}/cancel")
    outcome = _outcome(api, run["id"])
    click.echo(json.dumps(outcome) if as_json else _terminal.printable(_in_words(outcome)))
    sys.exit(0 if outcome["status"] == "ready" else 1)


def _require_one_purpose(wanted: Json) -> None:
    is_table = "environment" in wanted
    if stray := [name for name in (OF_A_DRAFT if is_table else OF_A_TABLE) if name in wanted]:
        flag = f"--{stray[0]}".replace("dependencies", "dependency")
        raise click.UsageError(f"{flag} {'does not go with' if is_table else 'needs'} --add-to.")
    if "hops" in wanted and "facts" not in wanted:
        raise click.UsageError("--hops needs --facts.")
    if not is_table and "description" not in wanted:
        raise click.UsageError("Describe the environment, or name a table with --add-to.")


def _start(api: Api, wanted: Json) -> Any:
    if "environment" not in wanted:
        return _jobs.ask(api, "workshop/drafting", json=wanted)
    facts = wanted.pop("facts", None)
    files = {"facts": (facts.name, facts.read_bytes())} if facts else None
    return _jobs.ask(api, "workshop/growing", data=wanted, files=files)


def _outcome(api: Api, id: str) -> Json:
    run, rounds = api.patiently(f"workshop/runs/{id}"), api.every(f"workshop/runs/{id}/rounds")
    environment, _, version = (run["result"] or "").partition("@")
    return {
        "status": "ready" if environment else run["status"],
        "environment": environment or None,
        "version": version or None,
        "error": None if environment else run["error"],
        **run["outcome"],
        "id": id,
        "url": api.url + run["page"],
        "usage": run["usage"],
        "rounds": [{key: r[key] for key in ("number", "problem", "measured")} for r in rounds],
    }


def _in_words(outcome: Json) -> str:
    usage, count = outcome["usage"], len(outcome["rounds"])
    cost = "" if usage["cost"] is None else f", ${usage['cost']:,.4f}"
    tokens = usage["input_tokens"] + usage["output_tokens"]
    spent = f"{count} round{'s' * (count != 1)}, {tokens:,} tokens{cost}"
    result = outcome["error"] or f"{outcome['environment']}@{outcome['version']} is ready."
    return f"{result}\n{spent}. {outcome['url']}"
