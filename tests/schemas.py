"""A tool's input with one of everything, in the schema that pydantic writes for it."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field


class Pace(StrEnum):
    SLOW = "slow"
    FAST = "fast"


class Stop(BaseModel):
    town: str
    nights: int = 1


class Trip(BaseModel):
    title: str = Field(description="What to call it.")
    budget: float = Field(gt=0)
    ticket: int
    insured: bool
    pace: Pace
    seats: Literal[1, 2] = 1
    note: str | None = "none yet"
    tags: list[str] = []
    stops: list[Stop]
    home: Stop | None = None
    extra: dict[str, Any] | None = None


def offering(**schemas):
    """Source for the `python` tool of workbench's `endless`, after which it lists these too."""
    specs = [{"name": n, "description": "Plan.", "input_schema": s} for n, s in schemas.items()]
    listed = {"tools": specs}
    return f"type(self).list_task_tools = lambda self: ListToolsOutput(**{listed!r})"
