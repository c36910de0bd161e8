"""`tools-mismatch`: whether the tools do what their list says, when they are called from it."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from audits.checks.base import Found, listed
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys
from audits.lab.labs import together
from environments.variants import Tool
from episodes.shapes import Action, Json, Transition

SCREENED, QUICK_SCREENED, MOST_VARIED, MOST_OPTIONS = 3, 2, 30, 8

OTHER_ARGUMENTS = "it wants other arguments than its schema names"

_ABSENT = re.compile(
    r"not (yet )?(been )?(implemented|wired)|unimplemented|no longer supported|no handler"
    r"|(unknown|unsupported|no such) tool|(tool|endpoint|feature)\b.{0,40}\b"
    r"(deprecated|disabled|removed|not found|not supported|(un|not )available)",
    re.IGNORECASE,
)
_BROKEN = re.compile(
    r"\b(Attribute|Type|Name|Import|ModuleNotFound|UnboundLocal|NotImplemented)Error\b"
    r"|(?i:internal (server )?error|service unavailable)|has no attribute|unexpected keyword"
    r"|positional argument"
)
_CHOKED = re.compile(r"[\w.]*(Value|Index|Lookup|Syntax|Decode|NotFound|Division|Operational)Error")
_WANTED = re.compile(
    r"""(?:missing|requires?)(?: required)? (?:argument|parameter|field|key):? ['"`]?(\w+)"""
    r"""|(?:argument|parameter|field) ['"`](\w+)['"`] is required|KeyError\W+([a-z_]+)'""",
    re.IGNORECASE,
)
# What a schema can say. A validator's own rule is one that it cannot.
_OF_THE_SCHEMA = re.compile(
    r"missing|required|extra_forbidden|literal_error|'enum'|_type'|(int|float|bool)_parsing"
)
# Its errors are those of the player's own code.
_RUNS_CODE = re.compile(r"run|test|exec|eval|python|bash|shell|build|compile|repl\b|code", re.I)
_NAMED_AS_A_TOOL = re.compile(
    r"""[`'"](\w+)(?:\(\))?[`'"] tool\b|\btool [`'"](\w+)[`'"(]|\b([a-z]+_\w+) tool\b"""
    r"""|\b(?:[Cc]all|[Uu]se) `?([a-z]+_[a-z_]+)(?:\(\))?`? to\b"""
)


class Use(NamedTuple):
    trial: Trial
    step: Transition

    @property
    def given(self) -> Json:
        return actions.input_of(self.step.action)

    @property
    def works(self) -> bool:
        return not actions.is_refused(self.step)


async def when_called(lab: Lab) -> AsyncIterator[Found]:
    places = lab.places[: QUICK_SCREENED if lab.scope.quick else SCREENED]
    surveyed = await together(surveys.of(lab, place) for place in places)
    tools = {tool.name: tool for survey in surveyed for tool in survey.tools if tool.name}
    if not tools:
        raise Skipped("It lists no tools.")
    uses = await _uses(lab, places, surveyed)
    by_flaw: defaultdict[str, list[Tool]] = defaultdict(list)
    for tool in tools.values():
        if flaw := _in_whole(tool, uses[tool.name]):
            by_flaw[flaw].append(tool)
        elif found := _on_an_option(tool, uses[tool.name]) or _on_an_optional(
            tool, uses[tool.name]
        ):
            yield found
    for flaw, failing in by_flaw.items():
        proofs = [use.trial for tool in failing for use in uses[tool.name] if _flaw(tool, use)]
        names = listed(f"`{tool.name}`" for tool in failing)
        yield Found(
            "blocking",
            f"No call of {names} works, though it follows the schema: {flaw}.",
            "Mend the tool or its schema, or take it off the list.",
            sorted(proofs, key=lambda trial: len(trial.steps)),
            len({trial.place for trial in proofs}),
        )


async def named_in_the_prompt(lab: Lab) -> AsyncIterator[Found]:
    """One that is listed later in an episode is listed."""
    opened = await lab.play(lab.places[0], (), surveys.LOOKING)
    named = {"".join(groups) for groups in _NAMED_AS_A_TOOL.findall(opened.prompt)}
    if not (named and opened.tools.tools):
        raise Skipped("Its prompt names no tool, or it lists none.")
    await surveys.of(lab, opened.place)
    lists = [opened.tools, *(step.tools for trial in lab.trials for step in trial.steps)]
    known = " ".join(str(each) for each in lists if each)
    is_coding = any(_RUNS_CODE.search(tool.name) for tool in opened.tools.tools)
    for name in () if is_coding else sorted(name for name in named if name not in known)[:3]:
        trial = await lab.play(opened.place, [actions.call(name)], surveys.LOOKING)
        if any(each.error == "not_found" for step in trial.steps for each in step.messages):
            detail = f"The prompt tells the player to use `{name}`, and there is no such tool."
            yield Found("warning", detail, "Add the tool, or correct the prompt.", [trial], 1)


def _varied(survey: surveys.Survey) -> list[Action]:
    """Each tool with each option that its schema lists."""

    def calls(tool: Tool) -> Iterator[Action]:
        usual = next(iter(survey.accepted(tool.name)), arguments.nonsense(tool))
        for name, schema in arguments.parameters(tool).items():
            options = arguments.options(schema)[:MOST_OPTIONS] if "enum" in schema else []
            yield from (actions.with_input(usual, {name: option}) for option in options)

    return [call for tool in survey.tools for call in calls(tool)][:MOST_VARIED]


async def _uses(
    lab: Lab, places: list[Place], surveyed: list[surveys.Survey]
) -> defaultdict[str, list[Use]]:
    """Other checks send what no schema allows, so only a survey's and a solution's calls count."""
    trials = [trial for survey in surveyed for trial in survey.trials]
    trials += await together(
        lab.play(places[0], [each], surveys.LOOKING) for each in _varied(surveyed[0])
    )
    trials += [each.trial for place in places if (each := await solutions.of(lab, place))]
    uses = defaultdict(list)
    for trial in trials:
        for step in trial.steps:
            uses[actions.tool_of(step.action)].append(Use(trial, step))
    return uses


def _in_whole(tool: Tool, uses: list[Use]) -> str:
    """It may refuse what does not exist, and break on all that does."""
    flaws = [_flaw(tool, use) for use in uses]
    is_hard = any(not use.step.messages and _is_to_blame(tool, use) for use in uses)
    is_useless = all(flaws) or (is_hard and not any(use.works for use in uses))
    return next(filter(None, flaws), "") if is_useless else ""


def _on_an_option(tool: Tool, uses: list[Use]) -> Found | None:
    """One that always fails, beside one that works."""
    for name, schema in arguments.parameters(tool).items():
        options = arguments.options(schema) if "enum" in schema else []
        by_option = [[use for use in uses if use.given.get(name) == each] for each in options]
        failing = [
            use for own in by_option if all(_rejects(tool, e, name) for e in own) for use in own
        ]
        if failing and any(use.works for own in by_option for use in own if use not in failing):
            detail = f"`{tool.name}` fails on a value that its schema lists for `{name}`."
            return _warning(detail, "Handle every value that it lists, or list fewer.", failing)
    return None


def _on_an_optional(tool: Tool, uses: list[Use]) -> Found | None:
    """An argument that it cannot do without, or cannot do with."""
    for name in sorted(arguments.parameters(tool).keys() - arguments.required(tool)):
        for is_given, words in ((False, "left out"), (True, "given")):
            own = [use for use in uses if (name in use.given) == is_given]
            others_work = any(use.works for use in uses if (name in use.given) != is_given)
            if others_work and _in_whole(tool, own):
                detail = f"`{tool.name}` fails whenever the optional `{name}` is {words}."
                failing = [use for use in own if _flaw(tool, use)]
                return _warning(detail, "Make the code and the schema agree on it.", failing)
    return None


def _warning(detail: str, remedy: str, failing: list[Use]) -> Found:
    proofs = sorted((use.trial for use in failing), key=lambda trial: len(trial.steps))
    return Found("warning", detail, remedy, proofs, len({trial.place for trial in proofs}))


def _rejects(tool: Tool, use: Use, name: str) -> bool:
    """In a game, an invalid move is one that the position forbids."""
    if not use.step.messages:
        return bool(use.trial.fault and use.trial.fault.kind != "bad_reward")
    unknown = (
        rf"\b(unknown|unsupported|unrecogni[sz]ed)\b.{{0,30}}{re.escape(str(use.given[name]))}"
    )
    invalid = rf"invalid (?!move|action|direction){re.escape(name)}\b|must be one of"
    text = actions.heard(use.step)
    is_refusal = len(text) < 200 and re.search(f"{unknown}|{invalid}", text, re.IGNORECASE)
    return bool(is_refusal or _flaw(tool, use))


def _flaw(tool: Tool, use: Use) -> str:
    """What is wrong with the tool itself, as opposed to what was asked of it."""
    if not use.step.messages:
        return "it raises or hangs" if _is_to_blame(tool, use) else ""
    error, text = use.step.messages[0].error, actions.heard(use.step)
    if error == "not_found":
        return "there is no such tool"
    if error == "input_validation":
        return OTHER_ARGUMENTS if _OF_THE_SCHEMA.search(text) and not _is_intricate(tool) else ""
    if len(text) > 400 or use.step.reward:
        return ""
    undispatched = rf"(unknown|unsupported|invalid) \w+\W+{re.escape(tool.name)}\b"
    if _ABSENT.search(text) or re.search(undispatched, text, re.IGNORECASE):
        return "it answers that it is not there"
    if _RUNS_CODE.search(tool.name):
        return ""
    wanted = {"".join(groups) for groups in _WANTED.findall(text)}
    if "KeyError" in text:  # It may be a value that was looked up.
        wanted -= {*map(str, use.given.values())}
    if any(f"'{name}'" not in str(tool.input_schema) for name in wanted):
        return OTHER_ARGUMENTS
    return "it answers with an internal error" if _BROKEN.search(text) else ""


def _is_to_blame(tool: Tool, use: Use) -> bool:
    """One that chokes on made-up text or an unknown key may work on the right one."""
    fault = use.trial.fault
    if not fault or fault.source != "environment" or fault.kind == "bad_reward":
        return False
    if use.given and _RUNS_CODE.search(tool.name):
        return fault.detail.startswith("NotImplementedError")
    said = fault.traceback.strip().rpartition("\n")[2]
    if said.startswith("KeyError"):
        return said.partition(": ")[2].strip("'").lower() not in str([*use.given.values()]).lower()
    is_choked = _CHOKED.match(fault.detail) and not re.search("configur|implement|connect", said)
    return not (is_choked and use.given)


def _is_intricate(tool: Tool) -> bool:
    """The audit's own calls may be what is wrong."""
    return bool(re.search(r"oneOf|allOf|prefixItems|'if'|dependent|\$ref", str(tool.input_schema)))
