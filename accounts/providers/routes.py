"""The routes that exist only on a hub with a provider, under the names that allauth reverses."""

from django.urls import URLPattern, path

from accounts.providers import views
from accounts.providers.configuration import Provider


def for_providers(providers: list[Provider]) -> list[URLPattern]:
    return [
        path("accounts/signup/name/", views.ChooseName.as_view(), name="socialaccount_signup"),
        path("accounts/logins/", views.connection_list, name="socialaccount_connections"),
        path("accounts/logins/<int:id>/disconnect/", views.disconnect, name="disconnect"),
        *(route for provider in providers for route in _there_and_back(provider)),
    ]


def _there_and_back(provider: Provider) -> list[URLPattern]:
    if provider.kind == "github":
        from allauth.socialaccount.providers.github.views import oauth2_callback as callback
        from allauth.socialaccount.providers.github.views import oauth2_login as login

        prefix, fixed = "accounts/github", {}
    else:
        from allauth.socialaccount.providers.openid_connect.views import callback, login

        prefix, fixed = "accounts/oidc", {"provider_id": provider.url}
    leave, come_back = views.leaving(provider, login), views.returning(provider, callback)
    return [
        path(f"{prefix}/login/", leave, fixed, name=provider.login_route),
        path(f"{prefix}/callback/", come_back, fixed, name=f"{provider.kind}_callback"),
    ]
