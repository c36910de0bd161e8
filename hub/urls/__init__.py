"""Every route that Django serves. Those that play an episode are in episodes/doors/."""

from django.urls import include, path

from hub.urls import (
    api,
    audits,
    curricula,
    evaluations,
    health,
    index,
    leaderboards,
    models,
    notifications,
    pages,
    platform,
    quarantine,
    recordings,
    rubrics,
    scores,
    training,
    workshop,
)

PARTS = (
    audits,
    models,
    evaluations,
    leaderboards,
    scores,
    rubrics,
    health,
    notifications,
    quarantine,
    curricula,
    training,
    recordings,
    workshop,
)

urlpatterns = [
    path("api/v1/", include(api)),
    *(path("api/v1/", include(part.api)) for part in PARTS),
    path("v1/", include(platform)),
    path("pypi/", include(index)),
    path("", include(pages)),
    *(path("", include(part.pages)) for part in PARTS),
]

handler400 = "hub.errors.bad_request"
handler404 = "hub.errors.not_found"
handler500 = "hub.errors.server_error"
