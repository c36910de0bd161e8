from django.urls import URLPattern, URLResolver, path

from environments.api import environments, tasks
from environments.views import releases
from hub import views

api: list[URLPattern | URLResolver] = [
    path("environments", environments.EnvironmentList.as_view()),
    path("environments/<owner>/<name>", environments.environment),
    path("environments/<owner>/<name>/tasks", tasks.tasks),
]

pages: list[URLPattern | URLResolver] = [
    path("", views.home, name="home"),
    path("envs/<owner>/<name>/", views.environment, name="environment"),
    path("envs/<owner>/<name>/releases/<version>/", releases.release, name="release"),
    path("envs/<owner>/<name>/releases/<version>/log/", releases.build_log, name="build-log"),
    path(
        "envs/<owner>/<name>/releases/<version>/cancel/", releases.cancel_build, name="cancel-build"
    ),
]
