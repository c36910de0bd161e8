"""The checks of a new task. Each says why it is dropped, and the cheap ones come first."""

from audits.findings import Place
from audits.lab import Lab, actions
from environments.models import Release
from inference.models import Model
from inference.shapes import Json
from rollyard import HubError
from workshop import playing
from workshop.growing import repeats, tables
from workshop.growing.leads import Lead
from workshop.growing.prompts import LONGEST_QUESTION
from workshop.growing.shapes import Reason
from workshop.growing.tables import Splits
from workshop.playing import BudgetSpent, Purse

Objection = tuple[Reason, str] | None

LONGEST_QUOTE = 200


class Screen:
    def __init__(self, release: Release, splits: Splits) -> None:
        self.rules, self.index = release.manifest.tasks, repeats.Index()
        for split, rows in splits.items():
            is_held_out = tables.is_held_out(release, split)
            for position, row in enumerate(rows):
                self.add(f"{split}/{position}", row, is_held_out)

    def add(self, place: str, row: Json, is_held_out: bool = False) -> None:
        self.index.add(place, *self._parts(row), is_held_out)

    def is_held_out_too(self, row: Json) -> bool:
        question, _, setting = self._parts(row)
        same = self.index.same(question, setting)
        return bool(same and same.is_held_out)

    def wording(self, lead: Lead, question: str) -> Objection:
        if not question:
            return "missing", "The reply has no question for it."
        if len(question) > LONGEST_QUESTION:
            return "missing", f"It is longer than {LONGEST_QUESTION:,} characters."
        if lead.start and not repeats.mentions(question, lead.start):
            return "off-topic", f"It does not name {lead.start}, where the walk starts."
        # A start may hold another's name, as Mexico City does.
        rest = repeats.without(question, lead.start)
        if named := [name for name in lead.hidden if repeats.mentions(rest, name)]:
            return "gives-away", f"It names {named[-1][:LONGEST_QUOTE]}, which is to be found."
        return None

    def novelty(self, lead: Lead, row: Json) -> Objection:
        if not (known := self.index.like(*self._parts(row), lead.start)):
            return None
        if known.is_held_out:
            return "held-out", f"It is too like the held-out task {known.place}."
        return "duplicate", f"It is too like {known.place}."

    def _parts(self, row: Json) -> tuple[str, str, str]:
        rules = self.rules
        setting = [name for name in rules.shown if name != rules.prompt]
        question, answer = (tables.text_of(row, [name]) for name in (rules.prompt, rules.answer))
        return question, answer, tables.text_of(row, setting)


async def verify(
    lab: Lab, place: Place, lead: Lead, row: Json, solver: Model, purse: Purse
) -> Objection:
    """The table's own verifier must take the known answer, and that of a model which lacks it."""
    try:
        async with lab.open(place, custom=row) as own:
            await own.follow(await own.stated_solution() or [] if own.is_running else [])
    except HubError as refusal:
        if refusal.status >= 500:
            raise
        return "unverifiable", refusal.detail
    playing.require_sandbox(own)
    if not own.record.success:
        return "unverifiable", own.fault.detail if own.fault else "The verifier refuses its answer."
    column = lab.manifest.tasks.prompt
    posed = row | {column: f"{lead.evidence}\n\n{row[column]}".strip()}
    try:
        async with lab.open(place, custom=posed) as trial:
            await playing.let_play(lab, trial, solver, purse)
    except BudgetSpent as spent:
        return "unchecked", str(spent)
    playing.require_sandbox(trial)
    if trial.fault:
        return "unverifiable", f"The verifier failed on the solver's reply. {trial.fault.detail}"
    if trial.record.success:
        return None
    given = [v for action in trial.actions[-1:] for v in actions.input_of(action).values()]
    quote = " ".join(map(actions.as_text, given))[-LONGEST_QUOTE:]
    return "unsolved", f"The verifier refused the solver's answer: {quote!r}."
