"""`too-tidy`: find what stands for production's inputs in the tasks, and compare their mess."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Any

from audits.checks import listing
from audits.checks.base import Found, listed
from audits.checks.production import mess
from audits.checks.production.mess import Input
from audits.lab import Lab, Skipped, actions, surveys, values
from audits.lab.labs import together
from episodes.shapes import Json

MOST_COMPARED, SURVEYED, FEWEST = 500, 8, 3
# A kind of mess counts if so many real inputs have it, and the tasks have so much less of it.
COMMON, FAR_LESS = 0.05, 0.2

Sources = defaultdict[str, list[Input]]


async def against_the_sample(lab: Lab) -> AsyncIterator[Found]:
    if not lab.scope.production_sample:
        raise Skipped("It needs real inputs to compare with. Give some with `--production-sample`.")
    real = lab.scope.production_sample[:MOST_COMPARED]
    if len(real) < FEWEST:
        raise Skipped(f"It needs at least {FEWEST} real inputs to compare with.")
    opened = await together(lab.play(place, (), surveys.LOOKING) for place in lab.places)
    sources = await _sources(lab, [trial.prompt for trial in opened])
    if lacking := await asyncio.to_thread(compare, real, sources):
        yield Found(
            "warning",
            f"Real inputs have what the tasks lack: {listed(lacking, most=9)}.",
            "Build tasks from real inputs, or add the same flaws at about the same rates.",
            opened,
            len(opened),
        )


def compare(real: list[Input], sources: Sources) -> list[str]:
    records = [each for each in real if isinstance(each, dict)]
    names = Counter(name for each in records for name in each)
    alike = _like_records(set(names), sources) if len(records) > len(real) / 2 else []
    if fields := [name for name in names if any(name in each for each in alike)]:
        real, ours = _cut_to(fields, records), _cut_to(fields, alike)
    else:
        real = [_main_text(each) for each in real]
        ours = _like_texts(real, sources)
    known = mess.vocabulary([*real, *ours])
    there, here = mess.kinds(real, known, fields), mess.kinds(ours, known, fields)
    return [
        f"{kind} ({count / len(real):.0%} against {here[kind] / len(ours):.0%})"
        for kind, count in there.most_common()
        if _is_lacking(count, len(real), here[kind], len(ours))
    ]


def _is_lacking(there: int, real: int, here: int, ours: int) -> bool:
    """A few tasks may lack a rare flaw by chance."""
    rate = there / real
    is_common = there > 1 and rate >= COMMON
    return is_common and here / ours < FAR_LESS * rate and (1 - rate) ** ours < 0.25


async def _sources(lab: Lab, prompts: list[str]) -> Sources:
    """By where they are: a field of the tasks, the prompt, or the replies of a tool."""
    sources: Sources = defaultdict(list, prompt=[*_without_template(prompts)])
    tasks = await listing.tasks(lab, MOST_COMPARED // len(lab.variant.splits) + 1)
    shown: list[tuple[str, Any]] = [("task", task) for task in tasks.values()]
    shown += [("prompted", _embedded(prompt)) for prompt in prompts]
    for survey in await together(surveys.of(lab, place) for place in lab.places[:SURVEYED]):
        for tool, steps in survey.steps.items():
            heard = {actions.heard(s): None for s in steps if not actions.is_refused(s)}
            shown += [(f"tool {tool}", values.structured(text) or text) for text in heard]
    for top, value in shown:
        for path, inner in _within(value, top):
            sources[path].append(inner)
    return sources


def _cut_to(fields: list[str], records: list[Json]) -> list[Input]:
    return [{name: each[name] for name in fields if name in each} for each in records]


def _like_records(names: set[str], sources: Sources) -> list[Json]:
    def shared(inputs: list[Input]) -> int:
        return len(names & {name for each in inputs if isinstance(each, dict) for name in each})

    best = max(sources.values(), key=lambda inputs: (shared(inputs), len(inputs)))
    is_alike = shared(best) > len(names) / 2 or shared(best) > 2
    return [each for each in best if isinstance(each, dict)][:MOST_COMPARED] if is_alike else []


def _like_texts(real: list[Input], sources: Sources) -> list[Input]:
    words = set(mess.vocabulary(real))

    def likeness(texts: list[Input]) -> float:
        own = set(mess.vocabulary(texts))
        return len(own & words) / (len(own | words) or 1)

    texts = ([each for each in inputs if isinstance(each, str)] for inputs in sources.values())
    return max(([*each[:MOST_COMPARED]] for each in texts if each), key=likeness)


def _main_text(each: Input) -> str:
    texts = [each] if isinstance(each, str) else [v for v in each.values() if isinstance(v, str)]
    return max(texts, key=len, default="")


def _without_template(prompts: list[str]) -> list[str]:
    head = _in_common(prompts)
    tail = _in_common([prompt[head:][::-1] for prompt in prompts])
    return [prompt[head : len(prompt) - tail] or prompt for prompt in prompts]


def _in_common(texts: list[str]) -> int:
    """How many characters they all begin with."""
    differing = (at for at, each in enumerate(zip(*texts, strict=False)) if len(set(each)) > 1)
    return next(differing, min(map(len, texts)))


def _embedded(text: str) -> Any:
    spans = (text[text.find(start) : text.rfind(end) + 1] for start, end in ("[]", "{}"))
    return next(filter(None, map(values.structured, sorted(spans, key=len, reverse=True))), None)


def _within(value: Any, path: str) -> Iterator[tuple[str, Input]]:
    if isinstance(value, str | dict):
        yield path, value
    if isinstance(value, dict):
        # An object may be a table of records by their ids.
        is_table = len(value) > 1 and all(isinstance(each, dict) for each in value.values())
        for key, inner in value.items():
            yield from _within(inner, f"{path}.{'*' if is_table else key}")
    for inner in value if isinstance(value, list) else ():
        yield from _within(inner, f"{path}.*")
