"""The form that starts a shaping run, and the button that publishes its result."""

from typing import Any, cast
from uuid import UUID

import msgspec
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from accounts import access
from accounts.models import Role, User
from accounts.parsing import cleaned
from environments import lookup as environments
from environments.lookup import Reference
from environments.models import Environment
from inference.models import Model
from rollyard import HubError
from workshop import lookup
from workshop.models import Run
from workshop.shaping import plans, publishing, starting
from workshop.shaping.plans import Plan
from workshop.shaping.shapes import SIGNATURE

EXAMPLE = f"""def {SIGNATURE}:
    if info["carrying"] == "key" and "key" not in memory:
        memory["key"] = True
        return 0.2
    return 0.0"""


def _number(name: str, label: str, help_text: str = "") -> forms.IntegerField:
    """With the plan's own bounds and default."""
    shape: Any = msgspec.inspect.type_info(Plan)
    field = next(each for each in shape.fields if each.name == name)
    bounds = getattr(field.type, "type", field.type)
    return forms.IntegerField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=bounds.ge,
        max_value=bounds.le,
        widget=forms.NumberInput({"placeholder": field.default}),
    )


class ShapingForm(forms.Form):
    environment = forms.CharField(max_length=300)
    model = forms.CharField(max_length=300, required=False)
    reward = forms.CharField(
        label="Your function",
        help_text="It returns a bonus. The memory is a dict that is empty when an episode starts.",
        required=False,
        widget=forms.Textarea(
            {"rows": 9, "class": "mono", "spellcheck": "false", "placeholder": EXAMPLE}
        ),
    )
    probe_only = forms.BooleanField(required=False)
    hide_event_text = forms.BooleanField(required=False)
    baselines = forms.MultipleChoiceField(
        choices=[(name, plans.METHODS[name].meaning) for name in plans.BASELINES],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    seeds = _number("seeds", "Seeds", "How often each method is tried.")
    revisions = _number("revisions", "Most revisions")
    probe_episodes = _number("probe_episodes", "Episodes in a probe")
    final_episodes = _number("final_episodes", "Episodes in the final run")
    seed = _number("seed", "Seed")
    max_tokens = _number("max_tokens", "Most tokens a reply")
    variant = forms.CharField(max_length=200, required=False, help_text="By default, the first.")

    @property
    def further(self) -> list[forms.BoundField]:
        names = "revisions", "probe_episodes", "final_episodes", "seed", "max_tokens", "variant"
        return [self[name] for name in names]

    def start(self, user: User) -> Run:
        given = {name: value for name, value in cleaned(self).items() if value not in (None, "")}
        reference = Reference.parse(given.pop("environment"), user.username)
        release, model = environments.find_ready_release(user, reference), given.pop("model", None)
        if model:  # The page hides the box then, and whatever was left in it.
            given.pop("reward", None)
        return starting.start(user, release, model, Plan(**given))


class PublishingForm(forms.Form):
    round = forms.IntegerField(required=False)
    name = forms.CharField(max_length=300, required=False)
    version = forms.CharField(max_length=300, required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def start(request: HttpRequest) -> HttpResponse:
    user, problem = cast(User, request.user), None
    form = ShapingForm(request.POST or None, initial=request.GET.dict())
    if request.method == "POST":
        try:
            return redirect(form.start(user))
        except HubError as error:
            problem = error
    context = {"form": form, "problem": problem, **_offers(user, form["environment"].value())}
    status = problem.status if problem else 200
    return render(request, "workshop/shaping/start.html", context, status=status)


@require_POST
@login_required
def publish(request: HttpRequest, id: UUID) -> HttpResponse:
    user = cast(User, request.user)
    run = lookup.find(user, id)
    try:
        return redirect(publishing.publish(user, run, **cleaned(PublishingForm(request.POST))))
    except HubError as error:
        messages.error(request, str(error))
        return redirect(run)


def _offers(user: User, chosen: str | None) -> dict[str, Any]:
    writable = Environment.objects.filter(owner__in=access.owners(user, Role.WRITER))
    fit = writable.filter(latest__format=starting.FORMAT).select_related("owner")
    names = sorted(map(str, fit))
    names = list(dict.fromkeys([chosen, *names])) if chosen else names
    models = list(map(str, Model.objects.visible_to(user).registered().select_related("owner")))
    source = f"--model {models[0]}" if models else "--reward reward.py"
    command = f"rollyard shape {names[0] if names else 'OWNER/NAME'} {source}"
    return {"environments": names, "models": models, "command": command}
