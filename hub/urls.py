from django.contrib.auth.views import LoginView, LogoutView
from django.urls import URLPattern, include, path
from django.views.generic import RedirectView

from accounts import views as account_pages
from environments import api as environments
from environments import views as environment_pages
from episodes import api as episodes
from episodes import views as episode_pages
from hub import views as joined_pages
from jobs import api as jobs

# Those that play an episode are in episodes/doors/, and never reach Django.
api: list[URLPattern] = [
    path("environments", environments.EnvironmentList.as_view()),
    path("environments/<owner>/<name>", environments.environment),
    path("environments/<owner>/<name>/tasks", environments.tasks),
    path("environments/<owner>/<name>/releases/<version>", environments.release),
    path("releases", environments.publish),
    path("jobs/<uuid:id>", jobs.detail),
    path("jobs/<uuid:id>/cancel", jobs.cancel),
    path("episodes", episodes.episodes),
    path("episodes/<uuid:id>", episodes.episode),
    path("episodes/<uuid:id>/steps", episodes.steps),
]

release_pages: list[URLPattern] = [
    path("", environment_pages.release, name="release"),
    path("log/", environment_pages.build_log, name="build-log"),
    path("cancel/", environment_pages.cancel_build, name="cancel-build"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("", joined_pages.home, name="home"),
    path("accounts/login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/tokens/", account_pages.token_list, name="tokens"),
    path("accounts/tokens/<int:id>/revoke/", account_pages.revoke_token, name="revoke-token"),
    path("publish/", environment_pages.publish, name="publish"),
    path("envs/<owner>/<name>/", joined_pages.environment, name="environment"),
    path("envs/<owner>/<name>/releases/<version>/", include(release_pages)),
    path("episodes/", episode_pages.episode_list, name="episodes"),
    path("episodes/<uuid:id>/", episode_pages.episode, name="episode"),
    path("favicon.ico", RedirectView.as_view(url="/static/favicon.svg")),
]

handler400 = "hub.errors.bad_request"
handler404 = "hub.errors.not_found"
handler500 = "hub.errors.server_error"
