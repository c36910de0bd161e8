"""Print the whole surface as JSON. It runs alone, so that it can watch the settings being read."""

import contextlib
import json
import os
import runpy
import tempfile
from unittest import mock

import django
import environ

from rollyard import NoCredentials, _credentials
from tests.promises.surface.facts import dumps, literal

OURS = "ROLLYARD_", "DATABASE_URL", "REDIS_URL", "AWS_"
SET_BY_THE_HUB = "ROLLYARD_GATEWAY_ADDRESS", "ROLLYARD_GATEWAY_NUMBER"


def configure(folder):
    """With both login providers, which have settings and pages of their own."""
    for name in [name for name in os.environ if name.startswith(OURS)]:
        del os.environ[name]
    os.environ.update(ROLLYARD_DATA=folder, XDG_CONFIG_HOME=folder)
    os.environ["DJANGO_SETTINGS_MODULE"] = "hub.settings"
    for provider in "OIDC", "GITHUB":
        for key in "URL", "CLIENT_ID", "CLIENT_SECRET":
            os.environ[f"ROLLYARD_{provider}_{key}"] = "http://127.0.0.1"


def settings():
    """Load Django and look for a hub, noting each variable that is asked for."""
    facts, look_up, convert = {}, type(os.environ).__getitem__, environ.Env.get_value

    def looking_up(self, name):
        facts.setdefault(name, set())
        return look_up(self, name)

    def converting(self, name, cast=None, default=None, **options):
        facts[name] = {getattr(cast, "__name__", "str"), f"default={literal(default)}"}
        return convert(self, name, cast, default, **options)

    with (
        mock.patch.object(type(os.environ), "__getitem__", looking_up),
        mock.patch.object(environ.Env, "get_value", converting),
    ):
        with mock.patch.dict(os.environ, ROLLYARD_PUBLIC_URL="https://127.0.0.1"):
            runpy.run_module("hub.settings")  # Some are read only behind TLS.
        django.setup()
        with contextlib.suppress(NoCredentials):
            _credentials.find(None, None)
    return {k: v for k, v in facts.items() if k.startswith(OURS) and k not in SET_BY_THE_HUB}


def surfaces():
    found = {"settings": settings()}
    from tests.promises.surface import commands, errors, files, metrics, package, routes

    readers = routes.openapi, routes.protocols, routes.pages, commands.cli, package.package
    readers += files.manifest, files.exports, errors.errors, metrics.metrics
    return found | {read.__name__: read() for read in readers}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        configure(folder)
        print(json.dumps({name: dumps(facts) for name, facts in surfaces().items()}))
