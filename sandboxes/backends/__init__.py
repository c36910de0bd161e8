"""The ways to isolate a runner. `ROLLYARD_SANDBOX` chooses one."""

from django.conf import settings

from sandboxes.backends.base import Backend
from sandboxes.backends.bubblewrap import Bubblewrap
from sandboxes.backends.process import PlainProcess

BACKENDS: dict[str, Backend] = {"bubblewrap": Bubblewrap(), "process": PlainProcess()}


def current() -> Backend:
    return BACKENDS[settings.SANDBOX]
