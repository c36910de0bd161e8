"""Print an episode as it is played. An author wrote nearly all of it, so all of it is cleaned."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console

from rollyard import _schemas
from rollyard._terminal import printable

Json = dict[str, Any]


class Transcript:
    def __init__(self, console: Console) -> None:
        self._console = console

    def say(self, text: str = "", style: str | None = None) -> None:
        self._console.print(printable(text), style=style)

    def opening(self, episode: Json) -> None:
        release = f"{episode['environment']}@{episode['version']}"
        self.say(
            f"{release}, {episode['split']}/{episode['index']}, seed {episode['seed']}", "bold"
        )
        for message in episode["messages"]:
            self.say(f"\n[{message['role']}]", "dim")
            self.say("\n".join(_lines(message["blocks"])))

    def tools(self, tools: list[Json], takes_text: bool) -> None:
        self.say("\nTools" if tools else "\nThere are no tools.", "bold")
        for tool in tools:
            fields = _schemas.fields(tool["input_schema"])
            names = [field.name + "?" * (not field.required) for field in fields or ()]
            self.say(f"  {tool['name']}({'JSON' if fields is None else ', '.join(names)})", "cyan")
            for line in tool["description"].strip().splitlines():
                self.say(f"    {line.strip()}")
        text = " Anything else is your answer in text." if takes_text else ""
        self.say(f"\nType a tool's name, or NAME {{JSON}}.{text}", "dim")
        self.say('""" opens and closes several lines. /tools shows this. /quit gives up.\n', "dim")

    def step(self, reply: Json) -> None:
        for message in reply["messages"]:
            style = "yellow" if message.get("error") else None
            self.say("\n".join(_lines(message["blocks"])), style)
        if reply["reward"] is not None:
            self.say(f"Step reward: {reply['reward']}", "dim")

    def ending(self, episode: Json, hub_url: str) -> None:
        steps = f"{episode['steps']} step{'s' * (episode['steps'] != 1)}"
        reward = "none" if episode["reward"] is None else episode["reward"]
        self.say(f"\n{episode['status'].capitalize()} after {steps}. Reward: {reward}", "bold")
        if fault := episode["fault"]:
            self.say(f"Fault ({fault['source']}, {fault['kind']}): {fault['detail']}", "red")
        self.say(hub_url + episode["page"])


def _lines(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        match block["type"]:
            case "image":
                yield f"[An image ({block['mimeType']}), which the episode's page shows]"
            case "tool_call":
                yield f"{block['name']} {_schemas.dumps(block['input'])}"
            case "tool_result":
                yield from _lines(block["blocks"])
            case _:
                yield block.get("text", "")
