"""Shaping functions, and runs of them that are made directly as rows."""

import io

import msgspec
from django.core.files import File
from django.utils import timezone

from environments.uploads import publishing
from tests import rows
from tests.packages import zipped
from workshop.shaping import starting
from workshop.shaping.measurements import Curves, Measurement
from workshop.shaping.plans import Plan
from workshop.shaping.shapes import SIGNATURE

MANIFEST = 'format = "gymnasium"  # Kept.\nentry = "FrozenLake-v1"\n'


def function(*lines):
    return "\n    ".join([f"def {SIGNATURE}:", *lines]) + "\n"


def reply(code):
    return f"Here it is.\n\n```python\n{code}```\n"


NOTHING = function("return 0.0")
FLOODS = function("return 0.02")
INVENTS = function('return 0.2 if info.get("has_key") else 0.0')
GOOD = function(
    'for event, bonus in {"picked up": 0.2, "opened": 0.3}.items():',
    '    if info["event_text"].startswith(event) and event not in memory:',
    "        memory[event] = True",
    "        return bonus",
    "return 0.0",
)


def release(user, name="acme/lake", files=None, private=False):
    upload = File(io.BytesIO(zipped(files or {"rollyard.toml": MANIFEST})), "upload.zip")
    return rows.make_ready(publishing.publish(user, upload, name, "1.0", private))


def run(user, release, *rounds, status="succeeded", model=None):
    """Each round is the fields of its measurement. Its function returns its number."""
    made = starting.start(user, release, model, Plan(reward=None if model else NOTHING))
    for number, fields in enumerate(rounds or [{}], 1):
        figures = {"success_rate": 0.5, "mean_reward": 1, "mean_unshaped": 0.5, "episodes": 40}
        curves = Curves(20, 40, [0, 0.5], [0, 1], [0, 0.5])
        made.rounds.create(
            number=number,
            code=function(f"return {number}"),
            measured=msgspec.to_builtins(Measurement(**figures | fields, curves=curves)),
            ended_at=timezone.now(),
        )
    made.job.status = status
    made.job.save()
    return made
