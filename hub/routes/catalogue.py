from django.urls import URLPattern, URLResolver, path

from environments.api import contents, environments
from environments.api import tasks as listing
from environments.views import catalogue, files, overview, releases, tasks

ENVIRONMENT = "envs/<owner>/<name>/"
RELEASE = f"{ENVIRONMENT}releases/<version>/"

api: list[URLPattern | URLResolver] = [
    path("environments", environments.EnvironmentList.as_view()),
    path("environments/<owner>/<name>", environments.environment),
    path("environments/<owner>/<name>/tasks", listing.tasks, name="api-tasks"),
    path("environments/<owner>/<name>/archive", contents.archive, name="api-archive"),
    path("environments/<owner>/<name>/diff", contents.diff),
]

pages: list[URLPattern | URLResolver] = [
    path("", catalogue.home, name="home"),
    path(ENVIRONMENT, overview.overview, name="environment"),
    path(f"{ENVIRONMENT}tasks/", tasks.tasks, name="environment-tasks"),
    path(f"{ENVIRONMENT}tools/", tasks.tools, name="environment-tools"),
    path(f"{ENVIRONMENT}files/", files.browse, name="environment-files"),
    path(f"{ENVIRONMENT}files/<path:path>/", files.browse, name="environment-file"),
    path(f"{ENVIRONMENT}raw/<path:path>/", files.raw, name="environment-raw"),
    path(f"{ENVIRONMENT}images/<path:path>/", files.image, name="environment-image"),
    path(f"{ENVIRONMENT}diff/", releases.diff, name="environment-diff"),
    path(f"{ENVIRONMENT}releases/", releases.release_list, name="environment-releases"),
    path(RELEASE, releases.release, name="release"),
    path(f"{RELEASE}log/", releases.build_log, name="build-log"),
    path(f"{RELEASE}cancel/", releases.cancel_build, name="cancel-build"),
    path(f"{RELEASE}yank/", releases.yank, name="yank"),
    path(f"{RELEASE}unyank/", releases.unyank, name="unyank"),
]
