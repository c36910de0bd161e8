from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, path

from accounts.api import organisations as organisations_api
from accounts.api import tokens as tokens_api
from accounts.views import invitations, joining, logins, organisations, tokens
from hub import usage

api: list[URLPattern | URLResolver] = [
    path("me", tokens_api.me),
    path("tokens", tokens_api.TokenList.as_view()),
    path("tokens/<int:id>", tokens_api.revoke),
    path("orgs", organisations_api.OrganisationList.as_view()),
    path("orgs/<slug:owner>/members", organisations_api.MemberList.as_view()),
    path("orgs/<slug:owner>/members/<slug:name>", organisations_api.Member.as_view()),
    path("orgs/<slug:owner>/invitations", organisations_api.InvitationList.as_view()),
    path("orgs/<slug:owner>/invitations/<int:id>", organisations_api.revoke_invitation),
    path("owners/<slug:owner>/activity", organisations_api.ActivityLog.as_view()),
    path("owners/<slug:owner>/usage", usage.api),
]

pages: list[URLPattern | URLResolver] = [
    path("accounts/login/", logins.Login.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    # allauth reverses the names that start with `account_`.
    path("accounts/login/", logins.Login.as_view(), name="account_login"),
    path("accounts/signup/", logins.Signup.as_view(), name="account_signup"),
    path("accounts/password/", logins.ChangePassword.as_view(), name="account_change_password"),
    path("accounts/password/set/", logins.SetPassword.as_view(), name="account_set_password"),
    path("accounts/tokens/", tokens.token_list, name="tokens"),
    path("accounts/tokens/<int:id>/revoke/", tokens.revoke, name="revoke-token"),
    path("accounts/invitations/", invitations.invitation_list, name="hub-invitations"),
    path("accounts/invitations/<int:id>/revoke/", invitations.revoke, name="revoke-invitation"),
    path("accounts/join/", joining.invitation, name="invitation"),
    path("accounts/join/<slug:key>/", joining.open_link, name="open-invitation"),
    path("accounts/join/<int:id>/accept/", joining.accept, name="accept-invitation"),
    path("orgs/", organisations.organisation_list, name="organisations"),
    path("orgs/<slug:owner>/", organisations.member_list, name="organisation"),
    path("orgs/<slug:owner>/members/", organisations.set_role, name="set-role"),
    path(
        "orgs/<slug:owner>/members/<slug:name>/remove/",
        organisations.remove_member,
        name="remove-member",
    ),
    path("orgs/<slug:owner>/invitations/", invitations.invitation_list, name="invitations"),
    path(
        "orgs/<slug:owner>/invitations/<int:id>/revoke/",
        invitations.revoke,
        name="revoke-invitation",
    ),
    path("orgs/<slug:owner>/activity/", organisations.activity_log, name="activity"),
    path("orgs/<slug:owner>/usage/", usage.page, name="usage"),
]

if settings.LOGIN_PROVIDERS:
    from accounts.providers import routes

    pages += routes.for_providers(settings.LOGIN_PROVIDERS)
