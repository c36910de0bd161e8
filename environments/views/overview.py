"""The first tab of an environment's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from environments import lookup, snippets
from environments.models import Release
from environments.views import frame


@require_safe
def overview(request: HttpRequest, owner: str, name: str) -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    if release.status != Release.Status.READY:
        return redirect(release)
    variant = lookup.find_variant(release, request.GET.get("variant"))
    hub_url = request.build_absolute_uri("/").rstrip("/")
    shown = frame.context(request, release, "overview") | {
        "variant": variant,
        "is_open": release.is_open_to(request.user),
        "snippets": snippets.for_variant(hub_url, release, variant),
    }
    return render(request, "environments/overview.html", shown)
