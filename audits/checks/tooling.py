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
from episodes.shapes import Action, Transition

SCREENED, QUICK_SCREENED, MOST_VARIED, MOST_OPTIONS = 3, 2, 30, 8

_ABSENT = re.compile(
    r"not (yet )?(been )?(implemented|supported|wired)|unimplemented|NotImplementedError|deprecated"
    r"|no longer (available|supported|exists)|(unknown|unsupported|no such) (tool|function|method)"
    r"|no handler"
    r"|(tool|function|endpoint)\b.{0,40}\b(disabled|removed|not found|(un|not )available)",
    re.IGNORECASE,
)
_BROKEN = re.compile(
    r"\b(Attribute|Type|Name|Import|ModuleNotFound|UnboundLocal)Error\b|has no attribute"
    r"|(?i:internal (server )?error|service unavailable)|unexpected keyword|positional argument"
)
_WANTED = re.compile(
    r"""(?:missing|requires?)(?: required)? (?:argument|parameter|field|key):? ['"`]?(\w+)"""
    r"""|['"`](\w+)['"`] is (?:a )?required|KeyError\W+([a-z_]+)'""",
    re.IGNORECASE,
)
# What a schema can say. A validator's own rule is one that it cannot.
_OF_THE_SCHEMA = re.compile(
    r"missing|required|extra_forbidden|literal_error|'enum'|_type'|_parsing'"
)
_NO_OPTION = r"(unknown|unsupported|unrecogni[sz]ed|invalid) {0}\b|\b{0}\W+must be (one of|either)"
# Its errors are those of the player's own code.
_RUNS_CODE = re.compile(r"run|test|exec|eval|python|bash|shell|build|compile|repl\b|code", re.I)
_NAMED_AS_A_TOOL = re.compile(
    r"""[`'"](\w+)(?:\(\))?[`'"] tool\b|\btool [`'"](\w+)[`'"(]|\b([a-z]+_\w+) tool\b"""
    r"""|\b(?:[Cc]all|[Uu]se) `?([a-z]+_[a-z_]+)(?:\(\))?`? to\b"""
)


class Use(NamedTuple):
    trial: Trial
    step: Transition


async def when_called(lab: Lab) -> AsyncIterator[Found]:
    places = lab.places[: QUICK_SCREENED if lab.scope.quick else SCREENED]
    surveyed = await together(surveys.of(lab, place) for place in places)
    tools = {tool.name: tool for survey in surveyed for tool in survey.tools if tool.name}
    if not tools:
        raise Skipped("It lists no tools.")
    uses = await _uses(lab, places, surveyed)
    by_flaw: defaultdict[str, list[Tool]] = defaultdict(list)
    for tool in tools.values():
        flaws = [_flaw(tool, use) for use in uses[tool.name]]
        if flaws and all(flaws):
            by_flaw[flaws[0]].append(tool)
        elif found := _in_part(tool, uses[tool.name]):
            yield found
    for flaw, failing in by_flaw.items():
        proofs = [use.trial for tool in failing for use in uses[tool.name]]
        names = listed(f"`{tool.name}`" for tool in failing)
        yield Found(
            "blocking",
            f"Every call of {names} fails, though it follows the schema: {flaw}.",
            "Mend the tool or its schema, or take it off the list.",
            sorted(proofs, key=lambda trial: len(trial.steps)),
            len({trial.place for trial in proofs}),
        )


async def named_in_the_prompt(lab: Lab) -> AsyncIterator[Found]:
    """One that is listed later in an episode is listed."""
    opened = await lab.play(lab.places[0], (), surveys.LOOKING)
    named = {"".join(groups) for groups in _NAMED_AS_A_TOOL.findall(opened.prompt)}
    if not (named and opened.tools.tools):
        raise Skipped("It lists no tools.")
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


def _flaw(tool: Tool, use: Use) -> str:
    """What is wrong with the tool itself, as opposed to what was asked of it."""
    if not use.step.messages:
        return "it raises or hangs" if _is_to_blame(tool, use) else ""
    error, text = use.step.messages[0].error, actions.heard(use.step)
    if error == "not_found":
        return "there is no such tool"
    if error == "input_validation":
        is_mismatch = _OF_THE_SCHEMA.search(text) and not _is_intricate(tool)
        return "it wants other arguments than its schema names" if is_mismatch else ""
    if len(text) > 400 or _RUNS_CODE.search(tool.name) or use.step.reward:
        return ""
    if _ABSENT.search(text):
        return "it answers that it is not there"
    wanted = ["".join(groups) for groups in _WANTED.findall(text)]
    if any(name not in str(tool.input_schema) and name != arguments.NONSENSE for name in wanted):
        return "it wants other arguments than its schema names"
    return "it answers with an internal error" if _BROKEN.search(text) else ""


def _is_to_blame(tool: Tool, use: Use) -> bool:
    """One that chokes on made-up text or an unknown key may work on the right one."""
    fault = use.trial.fault
    if not fault or fault.source != "environment" or fault.kind == "bad_reward":
        return False
    if fault.detail.startswith("KeyError"):
        key = fault.traceback.rpartition("KeyError")[2].strip(": '\n")
        return key.lower() not in str(actions.input_of(use.step.action)).lower()
    is_choked = re.match(r"\w*(Value|Index|Syntax|Decode|FileNotFound|Division)Error", fault.detail)
    return not (is_choked and arguments.required(tool))


def _is_intricate(tool: Tool) -> bool:
    """The audit's own calls may be what is wrong."""
    return bool(re.search(r"oneOf|allOf|prefixItems|'if'|dependent|\$ref", str(tool.input_schema)))


def _in_part(tool: Tool, uses: list[Use]) -> Found | None:
    """An option that always fails, beside one that works."""
    for name, schema in arguments.parameters(tool).items():
        refusal = re.compile(_NO_OPTION.format(re.escape(name)), re.IGNORECASE)
        failing, working = [], False
        for option in arguments.options(schema) if "enum" in schema else ():
            own = [use for use in uses if actions.input_of(use.step.action).get(name) == option]
            if own and all(_fails(tool, use, refusal) for use in own):
                failing += [use.trial for use in own]
            else:
                working |= any(not actions.is_refused(use.step) for use in own)
        if failing and working:
            return Found(
                "warning",
                f"`{tool.name}` fails on a value that its schema lists for `{name}`.",
                "Handle every value that the schema lists, or list fewer.",
                sorted(failing, key=lambda trial: len(trial.steps)),
                len({trial.place for trial in failing}),
            )
    return None


def _fails(tool: Tool, use: Use, refusal: re.Pattern[str]) -> bool:
    if not use.step.messages:
        return bool(use.trial.fault)
    text = actions.heard(use.step)
    # In a game, an invalid move is one that the position forbids.
    is_of_play = re.search(r"invalid (move|action|direction)", text, re.IGNORECASE)
    return bool(_flaw(tool, use) or (refusal.search(text) and not is_of_play))
