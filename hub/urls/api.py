from django.urls import include, path

from accounts.api import organisations, tokens
from environments.api import contents, environments, releases, settings, tasks, uploads
from episodes.api import exports, groups, lists, rewards, rollouts, trajectories, worlds
from hub import usage
from hub.monitoring import api as nodes
from hub.openapi import views as openapi
from jobs import api as jobs

of_an_organisation = [
    path("members", organisations.MemberList.as_view()),
    path("members/<slug:name>", organisations.Member.as_view()),
    path("invitations", organisations.InvitationList.as_view()),
    path("invitations/<int:id>", organisations.revoke_invitation),
]

of_an_environment = [
    path("tasks", tasks.tasks, name="api-tasks"),
    path("archive", contents.archive, name="api-archive"),
    path("diff", contents.diff),
    path("releases/<version>", releases.release),
    path("releases/<version>/yank", releases.yank),
    path("access", settings.access),
    path("gate", settings.gate),
    path("secrets", settings.secret_list),
    path("secrets/<secret_name>", settings.secret),
    path("worlds", worlds.WorldList.as_view()),
    path("worlds/<world>", worlds.world),
    path("worlds/<world>/reset", worlds.reset),
]

urlpatterns = [
    path("schema/", openapi.schema, name="schema"),
    path("me", tokens.me),
    path("tokens", tokens.TokenList.as_view()),
    path("tokens/<int:id>", tokens.revoke),
    path("orgs", organisations.OrganisationList.as_view()),
    path("orgs/<slug:owner>/", include(of_an_organisation)),
    path("owners/<slug:owner>/activity", organisations.ActivityLog.as_view()),
    path("owners/<slug:owner>/usage", usage.api),
    path("environments", environments.EnvironmentList.as_view()),
    path("environments/<owner>/<name>", environments.environment),
    path("environments/<owner>/<name>/", include(of_an_environment)),
    path("releases", uploads.publish),
    path("tables/preview", uploads.preview),
    path("jobs/<uuid:id>", jobs.detail),
    path("jobs/<uuid:id>/cancel", jobs.cancel),
    path("rollouts", rollouts.RolloutList.as_view()),
    path("rollouts/<uuid:id>", rollouts.rollout),
    path("episodes", lists.episodes),
    path("episodes/export.<extension>", exports.Export.as_view(), name="export"),
    path("episodes/<uuid:id>", trajectories.episode),
    path("episodes/<uuid:id>/steps", trajectories.steps),
    path("episodes/<uuid:id>/download", trajectories.download),
    path("episodes/<uuid:id>/reward", rewards.reward),
    path("groups/<uuid:id>", groups.group),
    path("nodes", nodes.NodeList.as_view()),
    path("nodes/<node>/drain", nodes.Draining.as_view(draining=True)),
    path("nodes/<node>/resume", nodes.Draining.as_view(draining=False)),
]
