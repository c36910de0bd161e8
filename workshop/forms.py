"""The forms that start a draft, and add tasks to a table."""

from typing import Any, ClassVar

import msgspec
from django import forms

from accounts.decoding import decode
from accounts.models import User
from inference.models import Model
from workshop.drafting import starting as drafting
from workshop.drafting.requests import (
    FEWEST_TOKENS,
    LONGEST_DESCRIPTION,
    MOST_ROUNDS,
    MOST_TOKENS,
    NewDraft,
    Wish,
)
from workshop.growing import starting as growing
from workshop.growing.requests import MOST_HOPS, MOST_TASKS, NewGrowth
from workshop.models import Run


def _number(label: str, least: int, most: int, help_text: str = "") -> forms.IntegerField:
    limits: dict[str, Any] = {"min_value": least, "max_value": most}
    return forms.IntegerField(label=label, required=False, help_text=help_text, **limits)


def _model(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    options: dict[str, Any] = {"widget": forms.Select, "max_length": 200, "required": required}
    return forms.CharField(label=label, help_text=help_text, **options)


class WishForm(forms.Form):
    shape: ClassVar[type[Wish]]
    page: ClassVar[str]

    model = _model("Model", required=True)
    rounds = _number("Most rounds", 1, MOST_ROUNDS)
    token_budget = _number("Most tokens in all", FEWEST_TOKENS, MOST_TOKENS)
    max_tokens = _number("Most tokens a reply", FEWEST_TOKENS, MOST_TOKENS)

    def offer(self, user: User) -> bool:
        """Fill in the user's models and the defaults. False if they have no model."""
        names = [*map(str, Model.objects.visible_to(user).registered().select_related("owner"))]
        defaults = {each.name: each.default for each in msgspec.structs.fields(self.shape)}
        for name, field in self.fields.items():
            if isinstance(field.widget, forms.Select):
                field.widget.choices = [(n, n) for n in [""] * (not field.required) + names]
            elif isinstance(field, forms.IntegerField):
                field.initial = defaults[name]
        return bool(names)

    def start(self, user: User) -> Run:
        raise NotImplementedError

    def _given(self) -> bytes:
        """As the API would be sent it, so that one set of rules holds for both."""
        given = {k: v for k, v in self.cleaned_data.items() if v and k != "facts"}
        return msgspec.json.encode(given)


class DraftForm(WishForm):
    shape, page = NewDraft, "workshop/drafting/begin.html"

    description = forms.CharField(
        max_length=LONGEST_DESCRIPTION,
        widget=forms.Textarea({"rows": 6}),
        help_text="What the agent has to do, with which tools, and what counts as success.",
    )
    name = forms.CharField(
        max_length=200, required=False, help_text="name or owner/name. Else the model chooses."
    )
    weak = _model("Weak model")
    strong = _model("Strong model")
    dependencies = forms.CharField(
        max_length=2000, required=False, help_text="Packages that it may import, parted by spaces."
    )

    def clean_dependencies(self) -> list[str]:
        return str(self.cleaned_data["dependencies"]).split()

    def start(self, user: User) -> Run:
        return drafting.start(user, decode(self._given(), NewDraft))


class GrowthForm(WishForm):
    shape, page = NewGrowth, "workshop/growing/begin.html"

    environment = forms.CharField(label="Task table", max_length=300, help_text="owner/name")
    count = _number("New tasks", 1, MOST_TASKS)
    split = forms.CharField(max_length=200, required=False, help_text="By default, train.")
    description = forms.CharField(
        label="What they should be like",
        max_length=LONGEST_DESCRIPTION,
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    solver = _model("Solver", "It answers each question unaided. By default, the same model.")
    facts = forms.FileField(
        label="Table of facts",
        required=False,
        help_text="With the columns subject, relation and object. Without one, the model writes "
        "new questions for the table's own answers.",
    )
    hops = _number("Hops a walk", 1, MOST_HOPS)

    def start(self, user: User) -> Run:
        return growing.start(user, decode(self._given(), NewGrowth), self.cleaned_data["facts"])
