from typing import Any
from uuid import UUID

import msgspec
from django import forms
from django.apps import apps
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from charts import bars
from episodes.models import Episode, Status
from episodes.quarantine import flags, reviews
from episodes.shapes import ModelCall
from episodes.showing import scores, spending, trajectories
from episodes.showing.scores import Sight
from episodes.showing.trajectories import Stretch

MOST_STEPS_AT_ONCE = 50


class PageQuery(forms.Form):
    step = forms.IntegerField(min_value=0, required=False)


class StretchQuery(forms.Form):
    start = forms.IntegerField(min_value=0)
    limit = forms.IntegerField(min_value=0, max_value=MOST_STEPS_AT_ONCE)


@require_safe
@never_cache
def steps(request: HttpRequest, id: UUID) -> HttpResponse:
    """Further steps for a page that is open, and how the episode stands."""
    record = trajectories.find(request.user, id)
    query = cleaned(StretchQuery({"start": 0, "limit": MOST_STEPS_AT_ONCE} | request.GET.dict()))
    stretch = trajectories.stretch(record, query["start"], query["limit"])
    return render(request, "episodes/stretch.html", context(request, record, stretch))


@require_safe
@never_cache
def chart(request: HttpRequest, id: UUID) -> HttpResponse:
    """Apart from the page, since it is the one thing that reads every step."""
    record = trajectories.find(request.user, id)
    trajectories.require_kept(record)
    count = trajectories.length(record)
    rewarded = record.steps.filter(seq__lt=count, reward__isnull=False).order_by("seq")
    rewards: Any = rewarded.values_list("seq", "reward").iterator()
    faulted = record.steps.filter(seq=count - 1, status=Status.FAILED).exists()
    shown = {"chart": bars.draw(rewards, count), "last": count - 1, "faulted": faulted}
    return render(request, "episodes/chart.html", {"episode": record, **shown})


@require_safe
@never_cache
def usage(request: HttpRequest, id: UUID) -> HttpResponse:
    """Apart too, for an episode that is longer than its page."""
    record = trajectories.find(request.user, id)
    return render(request, "episodes/usage.html", {"spending": spending.read(record)})


def whole(request: HttpRequest, record: Episode) -> dict[str, Any]:
    """For a page that shows the episode from the step in its address."""
    step = cleaned(PageQuery(request.GET))["step"] or 0
    if record.expired_at:
        shown = summary(request, record)
    else:
        shown = context(request, record, trajectories.around(record, step))
    return shown | _flags(record) if shown["is_writer"] else shown


def context(request: HttpRequest, record: Episode, stretch: Stretch) -> dict[str, Any]:
    """For a template that shows steps."""
    found = summary(request, record)
    verdicts = scores.by_last_step(found["scores"])
    judged = [
        step._replace(verdicts=verdicts.get(step.transition.seq, ())) for step in stretch.steps
    ]
    found["stretch"] = stretch._replace(steps=judged)
    if stretch.start:
        return found
    if not stretch.later:
        told = ((step.transition.action.turn, step.transition.model_calls) for step in judged)
        found["spending"] = spending.add_up(record, told, found["scores"])
    return found | {
        "prompt": trajectories.prompt(record),
        "tools": trajectories.opening_tools(record),
        "opening_calls": msgspec.convert(record.opening.model_calls or [], list[ModelCall]),
    }


def summary(request: HttpRequest, record: Episode) -> dict[str, Any]:
    sight = Sight.of(request.user, record.release)
    return {
        "episode": record,
        "address": record.get_absolute_url(),
        "api_url": f"/api/v1/episodes/{record.id}",
        "is_live": record.status in (Status.RUNNING, Status.GRADING),
        "shows_traceback": sight >= Sight.OPEN,
        "is_writer": sight == Sight.WRITER,
        "scores": scores.shown(record, sight),
        "unscored": scores.failures(record, sight),
        "warnings": scores.warnings(record),
        "evaluation_id": _evaluation_id(request, record),
    }


def _flags(record: Episode) -> dict[str, Any]:
    task = flags.Task.of(record)
    found = {"flags": flags.on(record), "task_flags": task and flags.on(task)}
    return found | {"review": reviews.of(record)}


def _evaluation_id(request: HttpRequest, record: Episode) -> UUID | None:
    """By name, since evaluations are built on episodes. Theirs always name a model."""
    if not record.model:
        return None
    visible = apps.get_model("evaluations", "Evaluation").objects.visible_to(request.user)
    found: UUID | None = visible.filter(trials__episode=record).values_list("id", flat=True).first()
    return found
