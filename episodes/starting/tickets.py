"""A request to start an episode, and the record that it makes."""

import random
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from accounts.models import User
from environments import secrets
from environments.variants import Variant
from episodes.configuration import Overrides
from episodes.models import Episode, Opening
from episodes.playables import Playable
from episodes.replaying.replays import Script
from episodes.shapes import Json, Task
from episodes.starting import setups
from episodes.starting.setups import Setup
from episodes.worlds import names


@dataclass(kw_only=True)
class Ticket:
    """Everything that a door has to say to start an episode."""

    id: UUID
    player: User
    key: str
    door: Episode.Door
    playable: Playable
    ciphertexts: dict[str, str]
    variant: Variant
    task: Task
    seed: int | None = None
    model: str = ""
    secrets: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    toolset: str | None = None
    config: Overrides = field(default_factory=Overrides)
    group: UUID | None = None
    world: str | None = None
    parent: Script | None = None
    # Used if no seed is chosen. Copies of a ticket share it, as a group must.
    drawn_seed: int = field(default_factory=lambda: random.getrandbits(32))

    def __post_init__(self) -> None:
        wanted, usual = self.config.difficulty, self.playable.release.manifest.config.difficulty
        if wanted is not None and wanted != usual:
            self.variant.require_levels_for(wanted)

    @property
    def is_held_out(self) -> bool:
        return self.task.split in self.playable.release.manifest.tasks.held_out

    def setup(self) -> Setup:
        stored = secrets.decrypted(self.ciphertexts)
        return setups.prepare(self.id, self.task, stored, self.secrets, self.variables, self.key)

    def record(self, setup: Setup) -> Episode:
        altered = self.variables or self.config.reconfigures(self.playable.release.manifest)
        return Episode(
            id=self.id,
            player_id=self.player.id,
            door=self.door.value,
            model=self.model,
            release=self.playable.release,
            variant=self.variant.name,
            split=self.task.split,
            index=self.task.index,
            seed=self.drawn_seed if self.seed is None else self.seed,
            config=self._config(setup),
            custom=self.task.index is None or bool(altered or self.parent),
            held_out=self.is_held_out,
            group=self.group,
            parent_id=self.parent.record.id if self.parent else None,
            branched_at=self.parent.length if self.parent else None,
            gateway=settings.GATEWAY_NAME,
            created_at=timezone.now(),
        )

    def opening(self) -> Opening:
        listed = any(s.name == self.task.split and not s.made for s in self.variant.splits)
        return Opening(episode_id=self.id, task=None if listed else self.task.spec)

    def asks_for(self, stored: Episode) -> bool:
        """Whether this request could have started it, perhaps before a newer release came."""
        wanted = self.record(self.setup())
        same = ["door", "model", "variant", "split", "index", "group", "parent_id", "branched_at"]
        same += ["seed"] if self.seed is not None else []
        return (
            all(getattr(wanted, name) == getattr(stored, name) for name in same)
            and wanted.release.environment_id == stored.release.environment_id
            and (bool(self.parent) or names.fits(self.world, stored.world))
            and self.config.applied_to(stored.release.manifest).items() <= stored.config.items()
        )

    def _config(self, setup: Setup) -> Json:
        notes = {
            "handed_back": self.task.handed_back,
            "toolset": self.toolset,
            "job": self.player.token_job and str(self.player.token_job),
            # Only the names: a value may be a key. They also tell readers whose the marks are.
            "variables": sorted(self.variables),
            "secrets": sorted(name for name in setup.secrecy.player if name in self.secrets),
        }
        config = self.config.applied_to(self.playable.release.manifest)
        return config | {name: note for name, note in notes.items() if note}
