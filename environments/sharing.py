"""Who may see an environment and its episodes."""

from django.db import transaction
from django.utils import timezone

from accounts import access, activity
from accounts.models import Role, User
from environments.models import Environment


@transaction.atomic
def change(
    user: User,
    environment: Environment,
    private: bool | None = None,
    public_episodes: bool | None = None,
) -> None:
    if private is not None:
        set_private(user, environment, private)
    if public_episodes is not None:
        _set_public_episodes(user, environment, public_episodes)


def set_private(user: User, environment: Environment, private: bool) -> None:
    """A writer may hide an environment, since that gives nothing away."""
    access.require_role(user, environment.owner, Role.WRITER if private else Role.OWNER)
    if environment.private != private:
        environment.private = private
        environment.save(update_fields=["private"])
        action = "made private" if private else "made public"
        activity.record(user, action, environment, environment.owner)


def _set_public_episodes(user: User, environment: Environment, public: bool) -> None:
    """Earlier episodes stay hidden: their players could not know that they would be shown."""
    access.require_role(user, environment.owner, Role.OWNER)
    if bool(environment.episodes_public_since) != public:
        environment.episodes_public_since = timezone.now() if public else None
        environment.save(update_fields=["episodes_public_since"])
        action = "opened the episodes of" if public else "closed the episodes of"
        activity.record(user, action, environment, environment.owner)
