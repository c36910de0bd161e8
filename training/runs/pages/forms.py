"""These forms only gather a request, which is then checked like the API's."""

from typing import Any

from django import forms
from django.template.defaultfilters import pluralize

from evaluations.models import Benchmark
from training.plans import Plan, TrainingHarness

_USUAL = Plan()


def _number(label: str, usual: object, help_text: str = "", least: int = 1) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": usual})
    return forms.IntegerField(
        label=label, min_value=least, required=False, help_text=help_text, widget=widget
    )


def _text(label: str, example: str, help_text: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, **options)


def _beside(models: int) -> str:
    return f" (beside {models:,} model{pluralize(models)})" if models else ""


class Offered(forms.ChoiceField):
    def valid_value(self, value: str) -> bool:
        """What is not on offer is for the request's own check to take or refuse."""
        return True


class References(Offered, forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple
    default_error_messages = {"required": "Choose at least one."}


class Gathering(forms.Form):
    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}


class CheckpointForm(Gathering):
    name = _text("Name", "", required=False)
    url = _text("Where you will serve it", "", "It ends in /v1.")
    key = forms.CharField(label="Its key, if any", required=False, widget=forms.PasswordInput)


class RunForm(Gathering):
    LEARNING = "steps", "batch_size", "group_size", "max_tokens", "learning_rate", "lora_rank"
    FURTHER = "seed", "max_turns", "checkpoint_every", "evaluate_every", "system_prompt"
    PLACING = "gpus", "nodes", "priority", "start_at", "cron", "timezone"

    environments = References()
    base = _text("Base model", "Qwen/Qwen3-0.6B", "Its Hugging Face id.")
    name = _text("Name", "", "For lists and leaderboards.", required=False)
    owner = Offered()
    benchmark = Offered(
        label="Rank its weights on",
        required=False,
        help_text="A benchmark brings its own tasks and harness. They do not change the training.",
    )

    steps = _number("Steps", _USUAL.steps)
    batch_size = _number("Tasks in a step", _USUAL.batch_size)
    group_size = _number("Episodes for each task", _USUAL.group_size, least=2)
    max_tokens = _number("Most tokens a turn", _USUAL.harness.max_tokens)
    learning_rate = forms.FloatField(
        min_value=0,
        required=False,
        help_text=f"{Plan(lora_rank=0).rate:g} without LoRA.",
        widget=forms.NumberInput({"placeholder": f"{_USUAL.rate:g}"}),
    )
    lora_rank = _number("LoRA rank", _USUAL.lora_rank, "0 trains every weight.", least=0)

    seed = _number("Seed", _USUAL.seed, least=0)
    max_turns = _number("Most turns", "")
    checkpoint_every = _number("Checkpoint every", _USUAL.checkpoint_every, "In steps.")
    evaluate_every = _number("Evaluate every", _USUAL.evaluate_every, "In steps.")
    system_prompt = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))

    gpus = _number("GPUs on each node", "", "1, if a worker has any.", least=0)
    nodes = _number("Nodes", 1)
    priority = _number("Priority", 0, "Higher starts sooner.", least=-100)
    start_at = forms.DateTimeField(
        label="Start at, in UTC",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )
    cron = _text("Or on a schedule", "0 2 * * *", "A cron expression.", required=False)
    timezone = _text("Its time zone", "UTC", required=False)

    def offer(self, environments: list[str], owners: list[str]) -> None:
        chosen = self["environments"].value() or []
        for name, offered in ("environments", [*chosen, *environments]), ("owner", owners):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [(each, each) for each in dict.fromkeys(offered)]

    def offer_benchmarks(self, contested: dict[Benchmark, int]) -> None:
        field = self.fields["benchmark"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [
            ("", "The held-out split, with this run's harness"),
            *((each.id, f"{each}{_beside(models)}") for each, models in contested.items()),
        ]

    def sections(self) -> list[list[forms.BoundField]]:
        return [
            [self[name] for name in each] for each in (self.LEARNING, self.FURTHER, self.PLACING)
        ]

    def request(self) -> dict[str, Any]:
        """As the API takes it, but for a schedule's `cron` and `timezone`."""
        given = self.given
        if "system_prompt" in given:
            given["system_prompt"] = given["system_prompt"].replace("\r\n", "\n")
        if "benchmark" in given:
            given["held_out"] = {"benchmarks": [given.pop("benchmark")]}
        of_harness = given.keys() & TrainingHarness.__struct_fields__
        harness = {name: given.pop(name) for name in of_harness}
        return given | {"harness": harness}
