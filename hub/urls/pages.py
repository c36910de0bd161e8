from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.http import require_safe
from django.views.generic import RedirectView

from accounts.views import invitations, joining, logins, organisations, tokens
from environments.views import files, overview, publish, releases, tasks
from environments.views import settings as settings_tab
from episodes.views import groups, lists, playground, rollouts, trajectories
from hub import trajectory, usage
from hub.home.views import home
from hub.monitoring import pages as nodes
from hub.openapi import views as openapi

of_an_account = [
    path("login/", logins.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    # allauth reverses the names that start with `account_`.
    path("login/", logins.Login.as_view(), name="account_login"),
    path("signup/", logins.Signup.as_view(), name="account_signup"),
    path("password/", logins.ChangePassword.as_view(), name="account_change_password"),
    path("password/set/", logins.SetPassword.as_view(), name="account_set_password"),
    path("tokens/", tokens.token_list, name="tokens"),
    path("tokens/<int:id>/revoke/", tokens.revoke, name="revoke-token"),
    path("invitations/", invitations.invitation_list, name="hub-invitations"),
    path("invitations/<int:id>/revoke/", invitations.revoke, name="revoke-invitation"),
    path("join/", joining.invitation, name="invitation"),
    path("join/<slug:key>/", joining.open_link, name="open-invitation"),
    path("join/<int:id>/accept/", joining.accept, name="accept-invitation"),
]

of_an_organisation = [
    path("", organisations.member_list, name="organisation"),
    path("members/", organisations.set_role, name="set-role"),
    path("members/<slug:name>/remove/", organisations.remove_member, name="remove-member"),
    path("invitations/", invitations.invitation_list, name="invitations"),
    path("invitations/<int:id>/revoke/", invitations.revoke, name="revoke-invitation"),
    path("activity/", organisations.activity_log, name="activity"),
    path("usage/", usage.page, name="usage"),
]

of_a_release = [
    path("", releases.release, name="release"),
    path("log/", releases.build_log, name="build-log"),
    path("cancel/", releases.cancel_build, name="cancel-build"),
    path("yank/", releases.yank, name="yank"),
    path("unyank/", releases.unyank, name="unyank"),
]

of_the_settings = [
    path("", settings_tab.settings, name="environment-settings"),
    path("access/", settings_tab.change_access, name="change-access"),
    path("gate/", settings_tab.change_gate, name="change-gate"),
    path("secrets/", settings_tab.set_secret, name="set-secret"),
    path("secrets/<secret_name>/remove/", settings_tab.remove_secret, name="remove-secret"),
]

of_an_environment: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="environment"),
    path("tasks/", tasks.tasks, name="environment-tasks"),
    path("tools/", tasks.tools, name="environment-tools"),
    path("files/", files.browse, name="environment-files"),
    path("files/<path:path>/", files.browse, name="environment-file"),
    path("raw/<path:path>/", files.raw, name="environment-raw"),
    path("images/<path:path>/", files.image, name="environment-image"),
    path("diff/", releases.diff, name="environment-diff"),
    path("releases/", releases.release_list, name="environment-releases"),
    path("releases/<version>/", include(of_a_release)),
    path("episodes/", lists.environment_episodes, name="environment-episodes"),
    path("playground/", playground.page, name="playground"),
    path("settings/", include(of_the_settings)),
]

urlpatterns = [
    path("", home, name="home"),
    path("accounts/", include(of_an_account)),
    path("orgs/", organisations.organisation_list, name="organisations"),
    path("orgs/<slug:owner>/", include(of_an_organisation)),
    path("publish/", publish.publish, name="publish"),
    path("publish/preview/", publish.preview, name="publish-preview"),
    path("envs/<owner>/<name>/", include(of_an_environment)),
    path("episodes/", lists.episode_list, name="episodes"),
    path("episodes/token/", playground.token, name="playground-token"),
    path("episodes/<uuid:id>/", trajectory.steps, name="episode"),
    path("episodes/<uuid:id>/tokens/", trajectory.tokens, name="episode-tokens"),
    path("episodes/<uuid:id>/steps/", trajectories.steps, name="episode-steps"),
    path("episodes/<uuid:id>/chart/", trajectories.chart, name="episode-chart"),
    path("rollout/", rollouts.run_list, name="logged-runs"),
    path("rollout/runs/<int:id>/", rollouts.run, name="logged-run"),
    path("rollout/<uuid:id>/", rollouts.rollout, name="rollout"),
    path("groups/<uuid:id>/", groups.group, name="group"),
    path("nodes/", nodes.node_list, name="nodes"),
    path("nodes/<node>/drain/", nodes.set_draining, {"drain": True}, name="drain-node"),
    path("nodes/<node>/resume/", nodes.set_draining, {"drain": False}, name="resume-node"),
    path("docs/api/", openapi.page, name="api"),
    path("favicon.ico", require_safe(RedirectView.as_view(url="/static/favicon.svg"))),
]

if settings.LOGIN_PROVIDERS:
    from accounts.providers import routes

    urlpatterns += routes.for_providers(settings.LOGIN_PROVIDERS)
