"""What a new task starts from: a known answer, and what leads to it."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from environments.manifest import Manifest
from inference.shapes import Json
from sandboxes.runner.formats.table import replies
from workshop.growing import repeats
from workshop.growing.walks import Graph, Walk

# Of a task, as the model is shown it.
LONGEST_SHOWN = 6_000
_FORMS = {"from-0": "its position, from 0", "from-1": "its position, from 1"}


class Lead(NamedTuple):
    # In words, for the run's page.
    source: str
    # All that the model is shown of it.
    shown: Json
    # The new task, but for its question.
    cells: Json
    # What the question has to name, and what it must not.
    start: str = ""
    hidden: tuple[str, ...] = ()
    # What a solver is given before the question, where the task itself lacks it.
    evidence: str = ""


def from_answers(manifest: Manifest, rows: dict[str, Json]) -> Iterator[Lead]:
    """Back-translation. A new task keeps an old one's answer, context and choices."""
    tasks = manifest.tasks
    for place, row in random.Random(0).sample(list(rows.items()), len(rows)):
        question, answer = row[tasks.prompt], _bare(row[tasks.answer], manifest)
        setting = {name: row[name] for name in tasks.shown if name in row and name != tasks.prompt}
        shown = {"answer": answer, "old_question": question}
        shown |= {"shown_with_it": setting} if setting else {}
        shown |= {"answer_is": _FORMS[tasks.answer_form]} if tasks.answer_form in _FORMS else {}
        if isinstance(question, str) and len(str(shown)) <= LONGEST_SHOWN:
            answers = answer if isinstance(answer, list) else [answer]
            # "Yes or no?" names its answer, and gives nothing away.
            is_open = manifest.verifier.kind != "choice" and not tasks.choices
            hidden = [a for a in answers if is_open and not repeats.mentions(question, a)]
            yield Lead(place, shown, setting | {tasks.answer: answer}, hidden=tuple(hidden))


def from_walk(manifest: Manifest, graph: Graph, walk: Walk) -> Lead:
    """Where the table has a column for context, the facts go there."""
    tasks, start, answer = manifest.tasks, walk[0].subject, walk[-1].object
    evidence = "Facts:\n" + "\n".join(" | ".join(fact) for fact in graph.evidence(walk))
    context = {tasks.context[0]: evidence} if tasks.context else {}
    return Lead(
        source=start + "".join(f" → {fact.relation} → {fact.object}" for fact in walk),
        shown={"start": start, "chain": [list(fact) for fact in walk], "answer": answer},
        cells=context | {tasks.answer: answer},
        start=start,
        hidden=tuple(fact.object for fact in walk),
        evidence="" if context else evidence,
    )


def _bare(answer: str | list[str], manifest: Manifest) -> str | list[str]:
    """The working of an old question would be wrong for a new one."""
    is_plain = isinstance(answer, list) or manifest.verifier.kind == "exact"
    return answer if is_plain or not replies.is_worked(str(answer)) else replies.final(str(answer))
