"""The providers that the operator has set up. The settings import this, so it needs no Django."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

GITHUB = "https://github.com"


@dataclass(frozen=True)
class Provider:
    kind: str  # allauth's name for it.
    name: str
    # Connections are stored under it, so that one server's user ids never pass for another's.
    url: str
    client_id: str
    client_secret: str = field(repr=False)
    signup_is_open: bool

    @property
    def login_route(self) -> str:
        return f"{self.kind}_login"

    def for_allauth(self) -> dict[str, Any]:
        app = {
            "provider_id": self.url,
            "name": self.name,
            "client_id": self.client_id,
            "secret": self.client_secret,
            "settings": {"server_url": self.url, "oauth_pkce_enabled": True},
        }
        is_enterprise = self.kind == "github" and self.url != GITHUB
        return {"APP": app} | ({"GITHUB_URL": self.url} if is_enterprise else {})


def providers(environ: Mapping[str, str]) -> list[Provider]:
    found = [
        _read(environ, "ROLLYARD_OIDC_", "openid_connect", "single sign-on", ""),
        _read(environ, "ROLLYARD_GITHUB_", "github", "GitHub", GITHUB),
    ]
    return [provider for provider in found if provider]


def apps(providers: list[Provider]) -> list[str]:
    own = [f"allauth.socialaccount.providers.{provider.kind}" for provider in providers]
    return ["allauth.socialaccount", *own] if own else []


def is_open(environ: Mapping[str, str], variable: str) -> bool:
    if (value := environ.get(variable) or "closed") not in ("open", "closed"):
        raise ValueError(f"{variable} must be open or closed, not {value!r}.")
    return value == "open"


def _read(
    environ: Mapping[str, str], prefix: str, kind: str, name: str, url: str
) -> Provider | None:
    given = {key: environ.get(prefix + key, "") for key in ("URL", "CLIENT_ID", "CLIENT_SECRET")}
    if not any(given.values()):
        return None
    given["URL"] = (given["URL"] or url).rstrip("/")
    if missing := [prefix + key for key, value in given.items() if not value]:
        raise ValueError(f"{' and '.join(missing)} must be set too.")
    if not given["URL"].startswith(("https://", "http://")):
        raise ValueError(f"{prefix}URL must start with https://.")
    return Provider(
        kind=kind,
        name=environ.get(f"{prefix}NAME") or name,
        url=given["URL"],
        client_id=given["CLIENT_ID"],
        client_secret=given["CLIENT_SECRET"],
        signup_is_open=is_open(environ, f"{prefix}SIGNUP"),
    )
