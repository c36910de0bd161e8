"""`rollyard eval`."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Any
from uuid import UUID

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rollyard import _jobs, _terminal
from rollyard._commands.options import Number, count_option, given
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

LONGEST_EXAMPLE = 300
STRATEGIES = ["all", "last", "rebuild", "summarise", "fold"]
OF_THE_EVALUATION = "model", "private", "record"
OF_THE_HARNESS = {
    *("system_prompt", "temperature", "context", "keep_turns"),
    *("max_turns", "max_tokens", "max_episode_tokens"),
}


def _indexes(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("Give whole numbers between commas, such as 3,5,8.") from None


@click.command("eval")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option("--model", metavar="NAME", help="One that `rollyard model add` registered.")
@click.option("--split", help="Defaults to the test split, if there is one.")
@count_option("--limit", "Only the split's first N tasks.")
@count_option("--rollouts", "Episodes for each task. Defaults to 1.")
@click.option("--benchmark", metavar="ID|NAME", help="Play a saved benchmark. A name needs ENV.")
@click.option("--private", is_flag=True, default=None, help="Show it to the model's owner alone.")
@click.option(
    "--record/--no-record",
    default=None,
    help="Whether to keep token ids, where the model gives them. On by default.",
)
@click.option("--resume", type=click.UUID, metavar="ID", help="Go on with one, and wait for it.")
@click.option(
    "--wait-paused",
    type=click.IntRange(0),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait while an unhealthy release has it paused.",
)
@_terminal.json_option
@click.option("--variant", help="Where the release has several.")
@click.option("--indexes", metavar="N,N", callback=_indexes, help="Only these tasks of the split.")
@click.option("--save-as", metavar="NAME", help="Name the benchmark that these choices make.")
@count_option("--seed", "Gives the tasks other seeds.", least=0)
@count_option("--difficulty", "A level, where the environment has them.", least=0)
@click.option("--metric", type=click.Choice(["reward", "success"]), help="What the score averages.")
@count_option("--rubric-version", "Of evolving rubrics.", least=0)
@click.option("--system-prompt", help="Added to the environment's own.")
@click.option("--temperature", type=Number(0, 2), help="The endpoint's, or 1 if recorded.")
@click.option("--context", type=click.Choice(STRATEGIES), help="What of its past the model sees.")
@count_option("--keep-turns", "How many turns that strategy keeps whole.")
@count_option("--max-turns", "Stop an episode after N turns.")
@count_option("--max-tokens", "The most that the model may write in a turn.")
@count_option("--max-episode-tokens", "Stop an episode once N have been read and written.")
def evaluate(resume: UUID | None, wait_paused: int, as_json: bool, **options: Any) -> None:
    """Evaluate a model on an environment, and wait for its score.

    Ctrl-C cancels the evaluation, and --resume goes on from where it was.
    """
    chosen = given(options)
    _check(chosen, resume)
    api = Api()
    started = api.request("POST", f"evaluations/{resume}/resume") if resume else _start(api, chosen)
    try:
        ended = _follow(api, started, wait_paused)
    except KeyboardInterrupt:
        ended = api.request("POST", f"evaluations/{started['id']}/cancel")
    result = ended.pop("summary") | ended | {"url": api.url + ended["page"]}
    if result["status"] == "running":
        result["status"] = "paused"
    for warning in result["warnings"]:
        if warning not in started["warnings"]:
            click.secho(_terminal.printable(warning), fg="yellow", err=True)
    lines = _lines(api, result)
    click.echo(json.dumps(result) if as_json else _terminal.printable("\n".join(lines)))
    if result["status"] == "paused":
        ending = f"The evaluation is paused. {result['pause_reason']}"
        click.secho(_terminal.printable(ending), fg="red", err=True)
        again = f"rollyard eval --resume {result['id']}"
        click.echo(f"It goes on by itself when the mark clears. To wait again: {again}", err=True)
    elif result["status"] != "complete":
        ending = f"The evaluation is {result['status']}. {result['error'] or ''}".strip()
        click.secho(_terminal.printable(ending), fg="red", err=True)
        click.echo(f"To play what it lacks: rollyard eval --resume {result['id']}", err=True)
    elif not as_json:
        click.echo(_terminal.printable("\n".join(_next_steps(api, result["benchmark"]))), err=True)
    sys.exit(0 if result["status"] == "complete" and result["score"] is not None else 1)


def _check(chosen: Json, resume: UUID | None) -> None:
    if resume and chosen:
        raise click.UsageError("--resume goes on as the evaluation began, so it takes no choices.")
    if not resume and not {"environment", "benchmark"} & set(chosen):
        raise click.UsageError("Name an environment, as owner/name or owner/name@version.")
    if not resume and "model" not in chosen:
        raise click.UsageError("Name a model with --model. `rollyard model add` registers one.")
    if "benchmark" in chosen and set(chosen) - {"benchmark", "environment", *OF_THE_EVALUATION}:
        raise click.UsageError("A benchmark is frozen, so --benchmark takes no other choices.")


def _start(api: Api, chosen: Json) -> Any:
    own = {name: chosen.pop(name) for name in OF_THE_EVALUATION if name in chosen}
    chosen["harness"] = {name: chosen.pop(name) for name in OF_THE_HARNESS & set(chosen)}
    if name := chosen.pop("save_as", None):
        chosen = {
            "benchmark": api.request("POST", "benchmarks", json=chosen | {"name": name})["id"]
        }
    return api.request("POST", "evaluations", json=chosen | own)


def _follow(api: Api, evaluation: Json, wait_paused: int) -> Json:
    """Until it ends, or has been paused for that many seconds."""
    console, benchmark = _terminal.console(), evaluation["benchmark"]
    path = f"evaluations/{evaluation['id']}"
    subject = f"{benchmark['environment']}@{benchmark['version']} ({benchmark['title']})"
    console.print(_terminal.printable(f"Evaluating {evaluation['model']} on {subject}"))
    console.print(api.url + evaluation["page"], style="dim")
    for warning in evaluation["warnings"]:
        console.print(_terminal.printable(warning), style="yellow")
    columns = TextColumn("Episodes"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    began = said = time.monotonic()
    is_live, pause = console.is_terminal, _Pause(console, wait_paused)
    with Progress(*columns, console=console, transient=True, disable=not is_live) as progress:
        bar = progress.add_task("", total=benchmark["trials"])
        while evaluation["status"] == "running" and pause.is_bearable(evaluation):
            progress.update(bar, completed=evaluation["played"])
            if not is_live and time.monotonic() > said + _jobs.SECONDS_BETWEEN_LINES:
                said = time.monotonic()
                console.print(f"{evaluation['played']:,} of {benchmark['trials']:,} episodes")
            time.sleep(min(1, 0.2 + (time.monotonic() - began) / 100))
            evaluation = api.patiently(f"{path}?summary=false")
    return dict(api.patiently(path))


class _Pause:
    """Says when an evaluation pauses and goes on."""

    def __init__(self, console: Console, patience: int) -> None:
        self._console, self._patience = console, patience
        self._since: float | None = None

    def is_bearable(self, evaluation: Json) -> bool:
        if not (reason := evaluation.get("pause_reason")):  # An older hub sends none.
            if self._since is not None:
                self._console.print("The release is no longer unhealthy, so it goes on.")
            self._since = None
            return True
        if self._since is None:
            self._since = time.monotonic()
            said = f"Paused. {reason} Waiting {self._patience} s for that to clear."
            self._console.print(_terminal.printable(said), style="yellow")
        return time.monotonic() < self._since + self._patience


def _lines(api: Api, result: Json) -> Iterator[str]:
    if result["score"] is None:
        yield "No episode has a score. That is not a score of zero."
    else:
        label = "Score" if result["status"] == "complete" else "Score so far"
        span = "{:.4g} to {:.4g}".format(*result["interval"]) if result["interval"] else "unknown"
        tasks = f"{result['tasks']:,} task{'s' * (result['tasks'] != 1)}"
        yield f"{label}: {result['score']:.4g} (95% interval {span}, {tasks})"
    if result["truncated"]:
        why = "by a limit of turns or tokens or a full context, and graded as they stood"
        yield f"Truncated {why}: {result['truncated']:,}"
    yield (
        f"Episodes: {result['played']:,} of {result['benchmark']['trials']:,} done. "
        f"{result['failed']:,} failed, {result['provoked']:,} of them provoked and so wrong."
    )
    for cause in result["causes"]:
        name = f"{cause['source']}: {cause['kind']}" + ", provoked" * cause["provoked"]
        yield f"  {name} ({cause['episodes']:,}){_example(api, result['id'], cause)}"
    if result["left_out"]:
        had = f"had they been wrong, it would be {result['score_if_wrong']:.4g}"
        yield f"Left out of the score: {result['left_out']:,}; {had}."
    if result["retried"]:
        why = "by an endpoint, the hub or a cancel"
        yield f"Cut off {why}, and played again: {result['retried']:,}"
    for each in result["passes"]:
        both = f"pass@{each['k']}: {each['pass_at_k']:.4g}"
        yield both + f", pass^{each['k']}: {each['pass_hat_k']:.4g}" * (each["k"] > 1)
    if result["input_tokens"] is not None:
        cost = "" if result["cost"] is None else f", ${result['cost']:.4g}"
        yield f"Tokens: {result['input_tokens']:,} read, {result['output_tokens']:,} written{cost}"
    yield result["url"]


def _next_steps(api: Api, benchmark: Json) -> Iterator[str]:
    option = f"--benchmark {benchmark['id']}"
    yield f"\nLeaderboard: {api.url}{benchmark['page']}"
    yield f"To rank another model there: rollyard eval --model NAME {option}"
    if benchmark["held_out"] and benchmark["definition"]["scorer"].get("metric") != "success":
        release = f"{benchmark['environment']}@{benchmark['version']}"
        yield f"To train one for it: rollyard train {release} --base ID {option}"


def _example(api: Api, id: str, cause: Json) -> str:
    """One such fault's own words. The score is worth printing without them."""
    with contextlib.suppress(HubError):
        wanted = {"outcome": cause["outcome"], "limit": 1}
        for trial in api.request("GET", f"evaluations/{id}/trials", params=wanted)["results"]:
            if said := " ".join(trial["episode"]["fault"]["detail"].split()):
                return f", such as: {said[:LONGEST_EXAMPLE]}{'...' * (len(said) > LONGEST_EXAMPLE)}"
    return ""
