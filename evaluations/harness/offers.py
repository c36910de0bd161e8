"""The tools that a model is offered."""

from collections.abc import Sequence

from environments.variants import Tool
from episodes.exports import chat
from episodes.shapes import Json
from evaluations.harness import names
from rollyard import types


class Offer:
    """The terminal tool is left out, since a reply without a call goes to it."""

    def __init__(
        self, tools: Sequence[types.Tool], terminal: types.TerminalTool | None, own: Tool | None
    ) -> None:
        offered = [
            Tool(names.shown(tool.name), tool.description, tool.input_schema)
            for tool in tools
            if not (terminal and tool.name == terminal.name)
        ]
        # The name of the harness's own tool, which gives way to the environment's.
        self.own: str | None = None
        if own:
            self.own = own.name
            while any(tool.name == self.own for tool in tools):
                self.own += "_"
            offered.append(Tool(self.own, own.description, own.input_schema))
        self.tools: list[Json] = chat.tools(offered)
