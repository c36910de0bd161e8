"""Give a hub a past: a team, its environments, and as many ended episodes as asked for.

Django has to be set up, on the hub's data folder, before this is imported.
"""

import itertools
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from django.db import connection, transaction

from accounts.models import Membership, Owner, Role, User
from environments.models import Environment, Release, TaskFlag
from episodes.finding import index
from episodes.finding.index.postgresql import statements
from episodes.models import Episode, Opening, Step
from jobs.models import Job

BEGAN, LASTED = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=180)
ENVIRONMENTS, VERSIONS, PLAYERS, CHECKPOINTS = 20, 5, 8, 100
# In each release. Only the two busiest environments have flags.
TASKS, FLAGGED_TASKS = 5000, 20
# The first environment has half of the episodes, the second a sixth, and so on.
SHARES = list(itertools.accumulate(1 / (n * (n + 1)) for n in range(1, ENVIRONMENTS + 1)))
STATUSES = ["finished"] * 90 + ["truncated"] * 6 + ["abandoned"] * 2 + ["failed"] * 2
GOODS = ["kettle", "lantern", "saddle", "easel", "hammock", "trombone", "compass", "abacus"]
PROMPTS = (
    "A customer wants a refund for the {good} in order {number}. Check the policy first.",
    "Seat {number} guests so that nobody who dislikes the {good} sits beside it.",
    "주문 {number}의 {good} 배송이 지연되었습니다. 고객에게 안내하세요.",
)
# Only the oldest episode has these, so a list has to pass every other to find it.
RARE = {"model": "baseline-0", "reward": 7.0, "index": 999_999, "text": "xylophone"}
AT_ONCE = 20_000

Row = dict[str, Any]


class History:
    def __init__(self) -> None:
        """`lead` writes to everything, `reader` reads it, and `guest` played one episode."""
        lab = Owner.objects.create(name="lab", kind=Owner.Kind.ORGANISATION)
        names = ["lead", "reader", "guest", *(f"trainer-{n}" for n in range(PLAYERS))]
        self.users = {name: User.objects.create_user(name) for name in names}
        Membership.objects.create(owner=lab, user=self.users["lead"], role=Role.WRITER)
        Membership.objects.create(owner=lab, user=self.users["reader"], role=Role.READER)
        self._releases = [_releases(lab, f"env-{n}") for n in range(ENVIRONMENTS)]
        Environment.objects.filter(name="env-3").update(episodes_public_since=BEGAN + LASTED / 2)
        TaskFlag.objects.bulk_create(
            TaskFlag(release_id=id, variant="counter", split="train", index=n, reason="Junk pays.")
            for id in self._releases[0] + self._releases[1]
            for n in range(0, TASKS, TASKS // FLAGGED_TASKS)
        )
        self._random = random.Random(0)
        self._count = 0

    def grow_to(self, count: int) -> None:
        wanted = count - self._count
        if connection.vendor == "sqlite":
            connection.cursor().execute("PRAGMA cache_size = -256000")
        for start in range(0, wanted, AT_ONCE):
            ages = [(n + 1) / (wanted + 1) for n in range(start, min(start + AT_ONCE, wanted))]
            made = [self._episode(age) for age in ages]
            with transaction.atomic():
                _insert(Episode, [episode for episode, _, _ in made])
                _insert(Opening, [opening for _, opening, _ in made])
                _insert(Step, [step for _, _, steps in made for step in steps])

    @staticmethod
    def wait_for_index() -> None:
        """As the hub's sweep does, without its rests."""
        while not index.catch_up(10):
            pass
        if connection.vendor == "postgresql":  # As autovacuum would have, over half a year.
            connection.cursor().execute("VACUUM ANALYZE")

    def _episode(self, age: float) -> tuple[Row, Row, list[Row]]:
        chance = self._random
        is_rare, self._count = self._count == 0, self._count + 1
        began = BEGAN if is_rare else BEGAN + LASTED * age
        place = chance.choices(range(ENVIRONMENTS), cum_weights=SHARES)[0]
        status, is_test = chance.choice(STATUSES), chance.random() < 0.1
        reward = float(chance.random() < age) if place % 2 else round(chance.betavariate(5, 3), 3)
        player = "guest" if is_rare else f"trainer-{place % PLAYERS}"
        episode = {
            "id": (int(began.timestamp() * 1000).to_bytes(6) + chance.randbytes(10)).hex(),
            "player_id": self.users[player].id,
            "release_id": self._releases[place][int(age * VERSIONS)],
            "model": f"policy-step-{int(age * CHECKPOINTS)}",
            **{"door": "rest", "variant": "counter", "seed": self._count, "config": "{}"},
            **{"split": "test" if is_test else "train", "held_out": is_test},
            **{"index": chance.randrange(TASKS), "custom": chance.random() < 0.005},
            **{"status": status, "step_count": chance.randint(1, 3), "reward": reward},
            **{"created_at": _time(began), "ended_at": _time(began + timedelta(seconds=9))},
            **{"fault_source": "", "fault_kind": ""},
        }
        good = RARE["text"] if is_rare else chance.choice(GOODS)
        if is_rare:
            episode |= {name: RARE[name] for name in ("model", "reward", "index")}
            episode |= {"status": "finished"}
        elif status == "failed":
            episode |= {"reward": None, "fault_source": "environment", "fault_kind": "timeout"}
        number = chance.randrange(100_000)
        prompt = PROMPTS[place % len(PROMPTS)].format(good=good, number=number)
        opening = {"episode_id": episode["id"], "messages": _said("user", prompt), "prompted_at": 0}
        return episode, opening, list(_steps(episode, number))


def _releases(owner: Owner, name: str) -> list[str]:
    """Copies of the one release that the hub really built."""
    environment = Environment.objects.create(owner=owner, name=name, has_been_ready=True)
    ids = []
    for version in range(1, VERSIONS + 1):
        release = Release.objects.filter(environment__name="counter").get()
        job = Job.objects.get(id=release.job_id)
        job.id = uuid.uuid4()
        job.save()
        release.id, release.environment, release.job = uuid.uuid4(), environment, job
        release.version = release.canonical_version = str(version)
        release.save()
        ids.append(release.id.hex)
    environment.latest = release
    environment.save()
    return ids


def _steps(episode: Row, number: int) -> Iterator[Row]:
    call = {"tool": "look_up", "input": {"id": number}}
    action = msgspec.json.encode({"text": "Let me check.", "calls": [call]}).decode()
    for seq in range(episode["step_count"]):
        yield {
            **{"episode_id": episode["id"], "seq": seq, "action": action},
            "messages": _said("tool", f"Record {number + seq}: paid by card, sent {seq} days ago."),
            **{"status": "running", "seconds": 0.01, "created_at": episode["created_at"]},
        }


def _said(role: str, text: str) -> str:
    return f'[{{"role":"{role}","blocks":[{{"type":"text","text":"{text}"}}]}}]'


def _time(moment: datetime) -> str:
    return moment.isoformat(" ")[:-6]


def _insert(model: Any, rows: list[Row]) -> None:
    """Columns that the rows lack get their defaults."""
    fields = [field for field in model._meta.concrete_fields if field.column not in rows[0]]
    defaults = {field.column: field.get_default() for field in fields}
    columns = ", ".join(f'"{name}"' for name in [*rows[0], *defaults])
    places = ", ".join("?" * (len(rows[0]) + len(defaults)))
    values = ((*row.values(), *defaults.values()) for row in rows)
    into = f"{model._meta.db_table} ({columns})"
    if connection.vendor == "postgresql":
        statements.copy(into, values)
    else:
        connection.connection.executemany(f"INSERT INTO {into} VALUES ({places})", values)
