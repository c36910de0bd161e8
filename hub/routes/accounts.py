from django.contrib.auth.views import LoginView, LogoutView
from django.urls import URLPattern, URLResolver, path

from accounts import views

api: list[URLPattern | URLResolver] = []

pages: list[URLPattern | URLResolver] = [
    path("accounts/login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/tokens/", views.token_list, name="tokens"),
    path("accounts/tokens/<int:id>/revoke/", views.revoke_token, name="revoke-token"),
]
