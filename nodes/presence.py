"""A node's row, from joining the hub until it leaves. The database is all that nodes agree on."""

import contextlib
import logging
import threading
from collections.abc import Iterator

import msgspec
from django.conf import settings
from django.db import Error, connection
from django.db.models.functions import Now

from nodes import equipment, joining
from nodes.models import Gateway, GatewayQuerySet, Node, Role
from rollyard import HubError, __version__

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1.0


@contextlib.contextmanager
def joined() -> Iterator[None]:
    joining.require_fit()
    offered = equipment.find() if Role.WORKER in settings.NODE_ROLES else None
    _register(offered)
    if not settings.SHARED_DATABASE:  # Any other is this one, under an earlier name.
        Node.objects.exclude(name=settings.NODE_NAME).delete()
    _own_gateways().update(seen_at=None)
    leaving = threading.Event()
    heart = threading.Thread(target=_beat, args=[leaving, offered], name="presence", daemon=True)
    heart.start()
    try:
        yield
    finally:
        leaving.set()
        heart.join()
        with contextlib.suppress(Error):  # Then the others notice a little later.
            _own_gateways().update(seen_at=None)
            Node.objects.filter(name=settings.NODE_NAME).update(seen_at=None, stopped_at=Now())


def is_draining() -> bool:
    return Node.objects.filter(name=settings.NODE_NAME, draining=True).exists()


def set_draining(name: str, draining: bool) -> None:
    if not Node.objects.filter(name=name).update(draining=draining):
        raise unknown(name)


def unknown(name: str) -> HubError:
    names = ", ".join(Node.objects.values_list("name", flat=True)[:20])
    return HubError(404, "not_found", f"The hub has no node {name[:100]!r}.", f"It has {names}.")


def _register(offered: equipment.Equipment | None) -> None:
    """A node that restarts is still draining, if it was."""
    facts = {
        "identity": settings.NODE_IDENTITY,
        "key_digest": joining.key_digest(settings.SECRET_KEY),
        "shared_names": joining.shared_names(),
        "version": __version__,
        "roles": settings.NODE_ROLES,
        "sandbox": settings.SANDBOX,
        "equipment": msgspec.to_builtins(offered),
        "started_at": Now(),
        "seen_at": Now(),
        "stopped_at": None,
    }
    Node.objects.update_or_create(name=settings.NODE_NAME, defaults=facts)


def _beat(leaving: threading.Event, offered: equipment.Equipment | None) -> None:
    while not leaving.wait(settings.NODE_LAPSE_SECONDS / 5):
        try:
            if not Node.objects.filter(name=settings.NODE_NAME).update(seen_at=Now()):
                _register(offered)  # It was away for so long that it was forgotten.
        except Error as error:
            logger.warning("The node cannot tell the hub that it is there: %s", error)
            connection.close()
    connection.close()


def _own_gateways() -> GatewayQuerySet:
    return Gateway.objects.filter(node=settings.NODE_NAME)
