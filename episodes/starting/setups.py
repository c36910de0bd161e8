"""What an episode's process is given that is never stored: its whole task, and secrets."""

from dataclasses import dataclass
from uuid import UUID

from django.core.signing import Signer

from environments import lookup
from episodes.models import Episode, Opening
from episodes.playables import Playable
from episodes.secrecy import Secrecy
from episodes.shapes import Task
from rollyard import HubError

# Where `openreward` puts the caller's own key, and where environments expect to find one.
KEY_SECRETS = ("api_key", "OPENREWARD_API_KEY")


class NotReplayable(HubError):
    def __init__(self, detail: str, hint: str = "Start a new episode with its task and seed."):
        super().__init__(409, "not_replayable", detail, hint)


@dataclass
class Setup:
    task: Task
    secrets: dict[str, str]
    variables: dict[str, str]
    secrecy: Secrecy


def prepare(
    id: UUID,
    task: Task,
    stored: dict[str, str],
    sent: dict[str, str],
    variables: dict[str, str],
    key: str = "",
) -> Setup:
    """`stored` are the environment's secrets. The rest are the player's."""
    stand_in = Signer(salt="episodes.key").sign(f"episode-{id.hex}")
    if key:
        sent, variables = _without(key, sent, stand_in), _without(key, variables, stand_in)
    own = {name: value for name, value in (variables | sent).items() if value != stand_in}
    # The environment's own win, or a player could send its key to a judge of their choosing.
    given = dict.fromkeys(KEY_SECRETS, stand_in) | sent | stored
    return Setup(task, given, variables, Secrecy(stored, own))


def recall(
    record: Episode, opening: Opening, playable: Playable, secrecy: Secrecy, key: str = ""
) -> Setup:
    """The setup that an episode had, given the secrets that it knew."""
    sent, variables = (_known(record, kind, secrecy.player) for kind in ("secrets", "variables"))
    task = task_of(record, opening, playable)
    return prepare(record.id, task, secrecy.environment, sent, variables, key)


def task_of(record: Episode, opening: Opening, playable: Playable) -> Task:
    if record.index is None:
        return Task(opening.task, handed_back=True)
    variant = lookup.find_variant(playable.release, record.variant)
    task = playable.task(variant, record.split, record.index)
    if record.config.get("handed_back"):
        task.spec, task.handed_back = opening.task or task.spec, True
    return task


def _known(record: Episode, kind: str, values: dict[str, str]) -> dict[str, str]:
    names = record.config.get(kind, ())
    if missing := [name for name in names if name not in values]:
        detail = f"It had its player's {kind} ({', '.join(missing)}), which the hub never stores."
        raise NotReplayable(detail, "Send their values in `secrets`.")
    return {name: values[name] for name in names}


def _without(key: str, values: dict[str, str], stand_in: str) -> dict[str, str]:
    """The caller's key never reaches an environment, under whatever name it was sent."""
    return {name: value.replace(key, stand_in) for name, value in values.items()}
