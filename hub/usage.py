"""An owner's quotas beside what it uses, which the registry and the episodes each know half of."""

from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import owners, quotas
from accounts.models import Owner, User
from accounts.views import frame
from environments.uploads import storage
from episodes.models import Episode, Status
from nodes.models import Gateway


class Meter(NamedTuple):
    used: int
    quota: int

    @property
    def is_full(self) -> bool:
        return self.used >= self.quota


def meters(owner: Owner) -> dict[str, Meter]:
    found = {"storage_bytes": Meter(storage.used_bytes(owner), quotas.storage_bytes(owner))}
    if not owner.is_organisation:  # Live episodes count against their player.
        quota = quotas.live_episodes(owner)
        found["live_episodes"] = Meter(_playing(owner.user), _room() if quota is None else quota)
    return found


def _room() -> int:
    total = Gateway.objects.present().aggregate(total=Sum("capacity"))["total"]
    return int(total or settings.MOST_LIVE_EPISODES)


def _playing(user: User) -> int:
    # Filtered by player, SQLite would walk all that they ever played, not the few that are live.
    live = Episode.objects.without_audits().filter(status=Status.RUNNING)
    return int(live.aggregate(theirs=Count("pk", filter=Q(player=user)))["theirs"])


@require_safe
@login_required
def page(request: HttpRequest, owner: str) -> HttpResponse:
    found = owners.find(request.user, owner)
    return render(request, "accounts/usage.html", frame.context(request, found) | meters(found))


@api_view(["GET"])
def api(request: Request, owner: str) -> Response:
    found = meters(owners.find(request.user, owner))
    return Response({name: meter._asdict() for name, meter in found.items()})
