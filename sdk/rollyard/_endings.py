"""What a model is told of the terminal tool, which it is not offered."""

from collections.abc import Sequence

from rollyard.types import TerminalTool, Tool


def how_to_end(tools: Sequence[Tool], terminal: TerminalTool | None) -> str:
    """The terminal tool's description, which may say what form an answer must have."""
    if terminal is None:
        return ""
    if not terminal.description and any(tool.name == terminal.name for tool in tools):
        return ""  # It stands for any turn of text, and the prompt is the framework's own.
    if all(tool.name == terminal.name for tool in tools):
        return terminal.description
    return f"A reply without a tool call is your final answer. {terminal.description}".strip()
