"""A shaping run's report, and how a terminal shows it."""

from typing import Any

import click
from rich.console import Console
from rich.table import Table

from rollyard import _terminal

Json = dict[str, Any]

FIGURES = "success_rate", "mean_reward", "mean_unshaped", "mean_length"


def report(run: Json, rounds: list[Json], url: str) -> Json:
    own = [_round(each) for each in rounds if not each["arm"] and each["ended_at"]]
    finals = (_round(each) for each in rounds if each["arm"] == "final" and each["ended_at"])
    return {
        **{key: run[key] for key in ("id", "status", "release", "model", "usage")},
        "error": run["error"] or None,
        "url": url + run["page"],
        "rounds": own,
        "best": run["outcome"].get("best"),
        "final": next(finals, None),
        "comparison": run["outcome"].get("comparison"),
        "published": run["result"],
    }


def _round(round: Json) -> Json:
    measured = round["measured"]
    warnings = measured.get("diagnostics", [])
    return {
        **{key: round[key] for key in ("number", "code", "problem")},
        **{key: measured.get(key) for key in (*FIGURES, "label", "seed")},
        "episodes": measured.get("episodes", 0),
        "diagnostics": list(dict.fromkeys(each["name"] for each in warnings)),
        "warnings": warnings,
    }


def show(report: Json) -> None:
    console = _terminal.console(stderr=False)
    for round in report["rounds"]:
        is_best = round["number"] == report["best"] and len(report["rounds"]) > 1
        _show_round(console, f"Round {round['number']}{' (the best)' * is_best}", round)
    if report["final"]:
        _show_round(console, "Final run", report["final"])
    if report["comparison"]:
        _show_comparison(console, report["comparison"])
    if report["published"]:
        console.print(f"Published as {report['published']}.")
    elif report["best"]:
        console.print(f"To publish it: rollyard shape --run {report['id']} --publish")
    if report["error"]:
        click.secho(_terminal.printable(f"Error: {report['error']}"), fg="red", err=True)


def _show_round(console: Console, name: str, round: Json) -> None:
    verdict = round["label"] or ("no function" if round["problem"] else "no warning")
    console.print(f"{name}: {verdict}", style="bold" if verdict == "no warning" else "bold yellow")
    if round["problem"]:
        console.print(_terminal.printable(f"  {round['problem']}"))
    else:
        source = f"After {round['episodes']:,} episodes" if round["episodes"] else "In the dry run"
        rate = round["success_rate"]
        success = "" if rate is None else f"success {rate:.0%}, "
        returns = f"{round['mean_reward']:,.5g} shaped and {round['mean_unshaped']:,.5g} unshaped"
        console.print(f"  {source}: {success}return {returns}")
    for each in round["warnings"]:
        console.print(_terminal.printable(f"  {each['name']}: {each['detail']}"))


def _show_comparison(console: Console, comparison: Json) -> None:
    is_share, methods = comparison["metric"] == "success_rate", comparison["methods"]
    style = ".0%" if is_share else ",.5g"
    heads = "Method", "Success" if is_share else "Return", "95% interval"
    table = Table(
        *heads, f"Lead of {methods[0]['method']}", "Variance from\nfunction, seed", box=None
    )
    for each in methods:
        ends, share = each["interval"] or (), each["function_share"]
        table.add_row(
            each["method"] + "*" * bool(each["fallbacks"]),
            format(each["mean"], style),
            " to ".join(format(end, style) for end in ends),
            "" if each["p"] is None else f"{each['lead']:+{style}} (p {each['p']:.2g})",
            "" if share is None else f"{share:.0%}, {each['seed_share']:.0%}",
        )
    trials, budget = comparison["trials"], comparison["budget"]
    console.print(f"\n{trials} trials of each method, at a budget of {budget:,} episodes:")
    console.print(table)
    if any(each["fallbacks"] for each in methods):
        console.print("* Some trials gave no function that works, and were trained unshaped.")
