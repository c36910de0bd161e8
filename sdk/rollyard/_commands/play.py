"""`rollyard play`."""

import contextlib
import io
import json
import sys
import time
from typing import Any
from urllib.parse import quote

import click

from rollyard import _terminal
from rollyard._asking import Asker, Json, Unclear
from rollyard._http import Api
from rollyard._transcript import Transcript
from rollyard.errors import UNREACHABLE, HubError

PATIENCE_SECONDS = 30
# The hub refused the request itself, and the episode is as it was.
HARMLESS = ("malformed", "invalid", "too_large")


@click.command()
@click.argument("environment", metavar="ENV")
@click.option("--split", help="Defaults to the first that has tasks.")
@click.option("--index", type=int, default=0, show_default=True, help="The task within the split.")
@click.option("--variant", help="Defaults to the release's first.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="Defaults to a random one.")
@click.option("--difficulty", type=click.IntRange(0), help="A level, where it has them.")
@_terminal.json_option
def play(environment: str, difficulty: int | None, as_json: bool, **task: Any) -> None:
    """Play an episode by hand."""
    if environment.partition("@")[0].count("/") != 1:
        raise click.BadParameter("Write owner/name or owner/name@version.", param_hint="ENV")
    api = Api()
    console = _terminal.console(stderr=as_json)
    transcript = Transcript(console)
    task["split"] = task["split"] or _first_split(api, environment, task["variant"])
    wanted = {"environment": environment, "model": "human", **task}
    if difficulty is not None:
        wanted["config"] = {"difficulty": difficulty}
    episode = api.request("POST", "episodes", json=wanted)
    try:
        _prepare_input()
        transcript.opening(episode)
        if episode["status"] == "running":
            _take_turns(api, episode, transcript, Asker(console))
    except (EOFError, KeyboardInterrupt):
        transcript.say()
    finally:
        episode = api.request("POST", f"episodes/{episode['id']}/close")
    episode = _graded(api, episode, transcript)
    transcript.ending(episode, api.url)
    if as_json:
        click.echo(json.dumps(episode))
    sys.exit(1 if episode["status"] == "failed" else 0)


def _graded(api: Api, episode: Json, transcript: Transcript) -> Json:
    """Ctrl-C stops the wait, and the hub grades it all the same."""
    if episode["status"] == "grading":
        transcript.say("Waiting for the verifier.")
    with contextlib.suppress(KeyboardInterrupt):
        while episode["status"] == "grading":
            time.sleep(0.25)
            episode = api.request("GET", f"episodes/{episode['id']}")
    return episode


def _take_turns(api: Api, episode: Json, transcript: Transcript, asker: Asker) -> None:
    tools, takes_text, seq = episode["tools"], bool(episode["terminal_tool"]), 0
    transcript.tools(tools, takes_text)
    while (line := asker.line(f"{seq}> ")).strip() != "/quit":
        if line.strip() == "/tools":
            transcript.tools(tools, takes_text)
        elif line.strip():
            try:
                reply = _step(api, episode, {"seq": seq, **asker.action(line, tools, takes_text)})
            except Unclear as error:
                transcript.say(str(error), "yellow")
                continue
            transcript.step(reply)
            if reply["status"] != "running":
                return
            if reply["tools"] not in (None, tools):
                transcript.tools(tools := reply["tools"], takes_text)
            seq += 1


def _step(api: Api, episode: Json, step: Json) -> Any:
    """A step names its seq, so it is safe to send again while the hub restarts."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return api.request("POST", f"episodes/{episode['id']}/steps", json=step)
        except HubError as error:
            if error.code == "episode_ended":
                raise EOFError from None
            if error.code in HARMLESS:
                raise Unclear(str(error)) from None
            if error.code not in (UNREACHABLE, "stopping") or time.monotonic() > deadline:
                raise
        time.sleep(1)


def _first_split(api: Api, environment: str, variant: str | None) -> str:
    """Where there is none, any name will do: starting the episode then says what is wrong."""
    name, _, version = environment.partition("@")
    path = f"environments/{quote(name)}"
    if version := version or api.request("GET", path)["latest"]:
        for offered in api.request("GET", f"{path}/releases/{quote(version, safe='')}")["variants"]:
            if not variant or offered["name"] == variant.lower():
                return next((s["name"] for s in offered["splits"] if s["count"]), "train")
    return "train"


def _prepare_input() -> None:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  It gives input() editing and a history.
