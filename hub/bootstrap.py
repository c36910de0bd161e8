"""What a new hub starts with: a first user, and the examples."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File
from django.db import transaction

from accounts import owners, tokens, users
from accounts.models import User
from environments.models import Environment, Release
from environments.uploads import publishing
from rollyard import HubError, _credentials, _packing

ADMIN = "admin"


class Login(NamedTuple):
    password: str
    token: str


def add_user(name: str, *, superuser: bool = False) -> Login:
    user = User(username=name, is_superuser=superuser)
    password = users.give_password(user)
    owners.claim(user)
    return Login(password, tokens.issue(user, "First token"))


@transaction.atomic
def ensure_admin() -> Login | None:
    """Make the first user, and return their login that one time."""
    if User.objects.exists():
        return None
    try:
        login = add_user(ADMIN, superuser=True)
    except HubError:  # The name is taken: another machine's `rollyard up` came first.
        return None
    _credentials.write_secret(settings.DATA_DIR / "admin-token", login.token)
    _credentials.write_secret(settings.DATA_DIR / "admin-password", login.password)
    return login


def publish_examples() -> list[Release]:
    """Queue the builds of the examples that this hub lacks, or failed to build last time."""
    admin = User.objects.filter(username=ADMIN).first()
    had = Environment.objects.filter(owner__name=ADMIN, latest__isnull=False)
    missing = [folder for folder in example_folders() if not had.filter(name=folder.name).exists()]
    return [_publish(admin, folder) for folder in missing] if admin else []


def example_folders() -> list[Path]:
    return sorted(path.parent for path in settings.BASE_DIR.glob("examples/*/rollyard.toml"))


def _publish(admin: User, folder: Path) -> Release:
    with tempfile.TemporaryFile() as archive:
        _packing.pack(folder, archive)
        return publishing.publish(admin, File(archive, folder.name))
