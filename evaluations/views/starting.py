from typing import Any, cast, get_args

import msgspec
from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from accounts.models import User
from accounts.parsing import cleaned
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from evaluations import benchmarks, steering
from evaluations.benchmarks import MOST_ROLLOUTS, Choices
from evaluations.definitions import Harness, Strategy
from evaluations.leaderboards import boards
from evaluations.models import Benchmark, Evaluation
from inference import lookup as models
from inference.models import Model
from rollyard import HubError


def _count(label: str, most: int = 10**9, help_text: str = "") -> forms.IntegerField:
    limits: dict[str, Any] = {"min_value": 1, "max_value": most}
    return forms.IntegerField(label=label, required=False, help_text=help_text, **limits)


class Changes(forms.Form):
    """Any of them makes another benchmark."""

    limit = _count("Tasks", help_text="So many from the start.")
    rollouts = _count("Rollouts", MOST_ROLLOUTS, "Tries at each task.")
    temperature = forms.FloatField(min_value=0, max_value=2, required=False)
    max_turns = _count("Most turns")
    max_tokens = _count("Most tokens a turn")
    max_episode_tokens = _count("Most tokens in all")
    context = forms.ChoiceField(
        label="Context strategy",
        choices=[("", "As it is"), *((name, name) for name in get_args(Strategy))],
        required=False,
    )
    keep_turns = _count("Turns to keep")
    system_prompt = forms.CharField(
        max_length=100_000, required=False, widget=forms.Textarea({"rows": 3})
    )

    def applied_to(self, benchmark: Benchmark) -> Benchmark:
        given = {name: value for name, value in cleaned(self).items() if value not in (None, "")}
        if not given:
            return benchmark
        if "system_prompt" in given:  # Or it would hash otherwise than from the command line.
            given["system_prompt"] = given["system_prompt"].replace("\r\n", "\n")
        old = benchmark.definition
        harness = {name: given.pop(name) for name in Harness.__struct_fields__ if name in given}
        is_listed = isinstance(old.tasks, list) and "limit" not in given
        choices = {
            **{name: getattr(old, name) for name in ("variant", "split", "rollouts", "seed")},
            **{name: getattr(old.scorer, name) for name in ("metric", "rubric_version")},
            "difficulty": old.difficulty,
            "indexes" if is_listed else "limit": old.tasks,
            "harness": msgspec.to_builtins(old.harness) | harness,
        }
        return benchmarks.choose(benchmark.release, msgspec.convert(choices | given, Choices))


class Naming(forms.Form):
    name = forms.CharField(max_length=100, required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def evaluate(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    user, is_sent = cast(User, request.user), request.method == "POST"
    given, changes = request.POST if is_sent else request.GET, Changes(request.POST or None)
    release = _release(request, owner, name, given.get("benchmark", ""))
    context: dict[str, Any] = {"release": release, "changes": changes, "given": given}
    try:
        id = given.get("benchmark", "" if is_sent else _usual_id(user, release))
        benchmark = context["benchmark"] = _benchmark(user, release, id)
        if is_sent and changes.is_valid():
            return redirect(_start(user, changes.applied_to(benchmark), given))
    except HubError as error:
        context["problem"] = error
    context |= _offers(user, release, context.get("benchmark"))
    status = getattr(context.get("problem"), "status", 422) if is_sent else 200
    return render(request, "evaluations/evaluate.html", context, status=status)


@require_POST
@login_required
def name_benchmark(request: HttpRequest, id: str) -> HttpResponse:
    user = cast(User, request.user)
    name = cleaned(Naming(request.POST))["name"]
    return redirect(benchmarks.rename(user, benchmarks.find(user, id), name))


def _release(request: HttpRequest, owner: str, name: str, benchmark_id: str) -> Release:
    """The benchmark's, else the one in `?version=`, else the latest."""
    reference = Reference.parse(f"{owner}/{name}@{request.GET.get('version', '')}")
    if not benchmark_id:
        return lookup.find_ready_release(request.user, reference)
    environment = lookup.find_environment(request.user, reference)
    release = benchmarks.find(request.user, benchmark_id).release
    if release.environment_id != environment.id:
        detail = f"That benchmark is of {release.environment}, and not of {environment}."
        raise HubError(404, "unknown_benchmark", detail, "Start from its leaderboard.")
    return release


def _offers(user: User, release: Release, chosen: Benchmark | None) -> dict[str, Any]:
    offered = dict(boards.choices(user, release))
    usable = Model.objects.visible_to(user).registered().select_related("owner")
    names, can_record = list(map(str, usable)), any(each.api == Model.Api.TOKENS for each in usable)
    tried = boards.Board(user, chosen).by_model if chosen else {}
    names.sort(key=lambda name: name in tried)  # Only a model's first evaluation is ranked.
    command = f"rollyard eval {release} --model {names[0] if names else 'NAME'}"
    if chosen:
        offered.setdefault(chosen, 0)
        command += f" --benchmark {chosen.id}" * (chosen not in benchmarks.defaults(release)[:1])
    return {"benchmarks": offered, "models": names, "command": command, "can_record": can_record}


def _usual_id(user: User, release: Release) -> str:
    """Where models stand already, so that the next can be compared with them."""
    return next((each.id for each, models in boards.choices(user, release) if models), "")


def _benchmark(user: User, release: Release, id: str) -> Benchmark:
    return benchmarks.find(user, id) if id else benchmarks.choose(release, Choices())


def _start(user: User, benchmark: Benchmark, given: Any) -> Evaluation:
    model = models.find_to_call(user, given.get("model", ""))
    private, record = bool(given.get("private")), not given.get("no_record")
    return steering.start(user, benchmark, model, private=private, record=record)
