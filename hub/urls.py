from django.urls import include, path
from django.views.decorators.http import require_safe
from django.views.generic import RedirectView

from hub.routes import accounts, catalogue, episodes, index, publishing, settings, trajectories

PARTS = (accounts, catalogue, episodes, index, publishing, settings, trajectories)

urlpatterns = [
    path("api/v1/", include([route for part in PARTS for route in part.api])),
    *(route for part in PARTS for route in part.pages),
    path("favicon.ico", require_safe(RedirectView.as_view(url="/static/favicon.svg"))),
]

handler400 = "hub.errors.bad_request"
handler404 = "hub.errors.not_found"
handler500 = "hub.errors.server_error"
