from typing import Any
from uuid import UUID

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.models import User
from accounts.parsing import cleaned
from environments import lookup
from environments.models import Release
from environments.views import frame
from episodes.showing import playground, trajectories
from episodes.views import trajectories as trajectory_views
from rollyard import HubError

# When a page resumes an episode. Earlier steps are in its trajectory.
STEPS_SHOWN = 50


class Choice(forms.Form):
    variant = forms.CharField(required=False, strip=False)
    split = forms.CharField(required=False, strip=False)
    index = forms.IntegerField(required=False)
    episode = forms.UUIDField(required=False)


@require_safe
@never_cache
def page(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    choice = cleaned(Choice(request.GET))
    if choice["episode"] and request.user.is_authenticated:
        return _play(request, release, choice["episode"])
    task = _task(release, choice) if release.status == Release.Status.READY else {}
    context = frame.context(request, release, "playground") | task
    return render(request, "episodes/playground/choose.html", context)


@require_POST
@never_cache
def token(request: HttpRequest) -> HttpResponse:
    if not isinstance(request.user, User):
        raise HubError(403, "forbidden", "You are not logged in.", "Reload the page to log in.")
    seconds = playground.TOKEN_LIFETIME.total_seconds()
    return JsonResponse({"token": playground.issue_token(request.user), "seconds": seconds})


def _task(release: Release, choice: dict[str, Any]) -> dict[str, Any]:
    variant = lookup.find_variant(release, choice["variant"])
    if not (splits := [split for split in variant.splits if split.count]):
        return {"variant": variant}
    split = lookup.find_split(variant, choice["split"] or splits[0].name)
    index = lookup.find_index(split, choice["index"] or 0)
    return {"variant": variant, "splits": splits, "split": split, "index": index}


def _play(request: HttpRequest, named: Release, id: UUID) -> HttpResponse:
    record = trajectories.find(request.user, id)
    if record.release.environment_id != named.environment_id:
        raise Http404
    if record.player_id != request.user.pk:
        hint = f"Its trajectory is at {record.get_absolute_url()}."
        raise HubError(403, "forbidden", "Only its player can go on with an episode.", hint)
    start = max(trajectories.length(record) - STEPS_SHOWN, 0)
    tools = trajectories.current_tools(record)
    context = {
        **frame.context(request, record.release, "playground"),
        **trajectory_views.context(
            request, record, trajectories.stretch(record, start, STEPS_SHOWN)
        ),
        "forms": playground.forms(tools),
        "terminal_tool": tools.terminal_tool,
    }
    return render(request, "episodes/playground/play.html", context)
