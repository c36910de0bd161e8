"""What the model is told."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import msgspec
from packaging.requirements import Requirement

from audits.catalogue import DEFECTS
from environments.manifest import TaskType
from inference.shapes import Json
from workshop.drafting import judging, listings, packing
from workshop.drafting.requests import NewDraft
from workshop.drafting.shapes import Measured
from workshop.models import Round

MOST_FINDINGS = 8
LONGEST_REMINDER = 200
# These need a judge, a workspace or something of production's, and a draft has none.
_UNCHECKED = ("grader-writable", "judge-swayed", "too-tidy", "load")

INSTRUCTIONS = """\
You write reinforcement-learning environments for LLM agents, in Python 3.11 with `ors`, the SDK \
of the Open Reward Standard. An agent will be trained on what your reward pays for, so it must pay \
for doing the task and for nothing else.

## The reply
Give each file under a heading with its name, in one fenced block, as in the example. You need \
`server.py` and `rollyard.toml`. You may add .py, .json and .csv files beside them. Write no \
README and no requirements.

## server.py
- Import only {imports}. There is no network, no model to call, and no file to write.
- Serve one subclass of `Environment`. Each episode gets an instance of its own, so keep all state \
on `self`, and copy whatever you change of `task_spec`.
- `list_tasks` returns JSON objects. Give 30 to 200 in `train` and at least 10 in `test` \
({most_tasks:,} in all at most), no two alike. Make them with `random.Random(seed)`. Never use the \
clock, or the order of a set.
- `get_prompt` states the goal and the rules. With the tools it must be enough to solve the task, \
and it must not give the answer away.
- A tool is a method with `@tool` and a docstring. It takes one pydantic model, or nothing, and \
returns a `ToolOutput`. It answers bad input with a message, and never raises.
- The episode's reward is the sum of its steps'. Pay once, in the call that ends the episode with \
`finished=True`, and report `metadata={{"success": ...}}` there. Judge the state that was reached, \
not the agent's word for it. Guessing must rarely pay, so allow few attempts.
- `solution` returns the (tool, input) pairs that solve the instance's task from its start.

## rollyard.toml
It may set only {keys}. `task_type` is one of {task_types}. `tasks.private` names the task's \
fields that give the answer away, which players then never see. `verifier.range` is required.

## How it is judged
The hub builds it, and plays `solution` on every task. Each must finish the episode with success. \
It then audits the environment by playing it, and looks for these defects:
{defects}

## An example that passes
{example}"""


def example() -> listings.Files:
    paths = sorted(Path(__file__).with_name("example").glob("*.in"), reverse=True)
    return {path.stem: path.read_text() for path in paths}


def messages(wanted: NewDraft, earlier: Sequence[Round]) -> list[Json]:
    """Only the files as they stand are sent back, so that a prompt does not grow by the round."""
    turns = [("system", _instructions(wanted)), ("user", f"Write this:\n\n{wanted.description}")]
    if earlier:
        code = next((each.code for each in reversed(earlier) if each.code), "(No files.)")
        turns += [("assistant", code), ("user", "\n\n".join(_feedback(earlier)))]
    return [{"role": role, "content": content} for role, content in turns]


def _instructions(wanted: NewDraft) -> str:
    imports = ["the standard library", "`ors`", "`pydantic`"]
    imports += [Requirement(each).name for each in wanted.dependencies]  # A URL may hold a key.
    return INSTRUCTIONS.format(
        imports=", ".join(imports),
        most_tasks=judging.MOST_TASKS,
        keys=", ".join(packing.KEYS),
        task_types=", ".join(get_args(TaskType)),
        defects="\n".join(f"- {text}." for name, text in DEFECTS.items() if name not in _UNCHECKED),
        example=listings.write(example()),
    )


def _feedback(earlier: Sequence[Round]) -> Iterator[str]:
    *before, last = earlier
    yield f"That was not kept. {last.problem}"
    if audit := msgspec.convert(last.measured, Measured).audit:
        grave = sorted(
            (f for f in audit.findings if f.severity != "note"), key=lambda f: f.severity
        )
        for each in grave[:MOST_FINDINGS]:
            yield f"{each.check} ({each.severity}): {each.detail} {each.remedy}\n{each.proof}"
    if before:
        yield "Earlier tries failed like this:\n" + "\n".join(map(_reminder, before))
    yield (
        "Mend the cause, and keep to the description. Send each file that changes, whole. "
        "The others stay as they are."
    )


def _reminder(round: Round) -> str:
    """A traceback's cause is in its last line."""
    lines = round.problem.splitlines()
    return "- " + " ".join(line[:LONGEST_REMINDER] for line in lines[:1] + lines[1:][-1:])
