"""The first tab of an environment's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from accounts import addresses
from environments import lookup
from environments.browsing import snippets
from environments.models import Release
from environments.views import frame


@require_safe
def overview(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    variant = lookup.find_variant(release, request.GET.get("variant"))
    shown = frame.context(request, release, "overview") | {
        "variant": variant,
        "is_open": release.is_open_to(request.user),
        "snippets": snippets.for_variant(addresses.hub_url(request), release, variant),
    }
    return render(request, "environments/overview.html", shown)
