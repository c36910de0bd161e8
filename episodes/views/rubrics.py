from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.parsing import cleaned
from environments import lookup
from environments.models import Release
from environments.views import frame
from episodes.models import RubricChange
from episodes.rewards import rubrics

TASKS_A_PAGE, CHANGES_A_PAGE = 50, 20


class Choice(forms.Form):
    variant = forms.CharField(required=False, strip=False)
    split = forms.CharField(required=False, strip=False)
    index = forms.IntegerField(required=False)


@require_safe
def page(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    changes, choice = rubrics.history(request.user, release), cleaned(Choice(request.GET))
    plan = release.manifest.verifier.plan
    context = frame.context(request, release, "rubrics") | {
        "parts": [part for part in plan.walk() if part.kind == "rubric"] if plan else [],
        "current": rubrics.current_version(release),
    }
    if choice["index"] is None:
        tasks = Paginator(_by_task(changes), TASKS_A_PAGE).get_page(request.GET.get("page"))
        return render(request, "episodes/rubrics/tasks.html", context | {"page": tasks})
    task = _task(release, choice)
    own = Paginator(changes.filter(**task).order_by("-version"), CHANGES_A_PAGE)
    context |= {"task": task, "page": own.get_page(request.GET.get("page"))}
    return render(request, "episodes/rubrics/changes.html", context)


def _by_task(changes: QuerySet[RubricChange]) -> QuerySet[RubricChange, Any]:
    figures = {"changes": Count("id"), "newest": Max("version"), "changed_at": Max("created_at")}
    return changes.values("variant", "split", "index").annotate(**figures).order_by("-newest")


def _task(release: Release, choice: dict[str, Any]) -> dict[str, Any]:
    variant = lookup.find_variant(release, choice["variant"])
    split = lookup.find_split(variant, choice["split"])
    index = lookup.find_index(split, choice["index"])
    return {"variant": variant.name, "split": split.name, "index": index}
