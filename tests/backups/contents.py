"""A program that fills a hub with awkward values, or prints all of its rows, through the ORM."""

import hashlib
import io
import json
import random
import sys
from datetime import UTC, datetime

import django
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import models
from django.db.models.functions import Cast

AWKWARD = 'a\tb\nc\r\\N \\. "quoted" \u2028 é 😀 \x7f'
NOISE = random.Random(0).randbytes(100_000).hex()
FLOATS = [0.1 + 0.2, 1e-300, 1.7976931348623157e308, float("inf"), float("-inf"), 3.0, 2.0**63]


def fill():
    from allauth.socialaccount.models import SocialAccount

    from accounts import tokens
    from accounts.models import Token
    from environments import secrets
    from environments.models import Distribution
    from episodes.models import Step
    from hub import bootstrap, schema
    from inference import registry
    from jobs import lifecycle
    from jobs.models import Job
    from tests import rows
    from tests.recordings import stored
    from tests.training.runs import staged
    from training.runs.checkpoints import storing
    from training.runs.requests import NewCheckpoint

    schema.migrate()
    bootstrap.ensure_admin()
    team = rows.team()
    release = rows.release(team.writer)  # It and its environment refer to each other.
    secrets.put(team.owner, release.environment, "KEY", "open-sesame")
    registry.add(team.writer, "acme/judge", "http://127.0.0.1:9/v1", key="open-sesame", timeout=0.1)
    staged.add_worker()
    base = staged.base(settings.SCRATCH_DIR / "base")
    run = staged.run(team.writer, owner="acme", environments=["acme/quiz"], base=base)
    Job.objects.filter(id=run.job_id).update(status="running")
    run.job.refresh_from_db()
    weights = storing.receive(run, 0, "model.safetensors", io.BytesIO(bytes(range(256))), 0)
    storing.complete(run, NewCheckpoint(0, [weights]))
    lifecycle.cancel(run.job)
    SocialAccount.objects.create(user=team.reader, provider="sso", uid="7", extra_data={"a": [1]})
    team.reader.user_permissions.add(*apps.get_model("auth.Permission").objects.all()[:2])
    Distribution.objects.create(
        release=release,
        size=2**62,
        file=release.archive.name,
        metadata=bytes(range(256)),
        uploaded_by=team.writer,
    )
    moment = datetime(2024, 2, 29, 23, 59, 59, 1, UTC)
    says = [f"{AWKWARD} \0 {number}" for number in FLOATS] + ["long " * 600_000 + NOISE]
    parent = rows.episode(team.reader, release, says, seed=2**63 - 1, created_at=moment)
    for seq, number in enumerate(FLOATS):
        Step.objects.filter(episode=parent, seq=seq).update(reward=number)
    whole_second = moment.replace(microsecond=0)
    rows.episode(team.reader, release, parent=parent, ended_at=whole_second, model=AWKWARD)
    stored.recording(team.reader, parent, [(AWKWARD, [0, 2**32 - 1])] * 2, "acme/judge")
    rows.rollout(team.writer, "acme/quiz", AWKWARD)
    Job.objects.create(kind="build", owner=team.organisation, created_by=team.writer)
    for name in ("Kept", "Deleted"):
        tokens.issue(team.reader, name)
    Token.objects.filter(name="Deleted").delete()


def show():
    from hub.backups import tables

    found = {}
    for model in filter(tables.is_kept, apps.get_models(include_auto_created=True)):
        fields = model._meta.concrete_fields
        stored = model._base_manager.values_list(*map(_as_stored, fields))
        found[model._meta.label] = sorted(repr(list(map(_plain, fields, row))) for row in stored)
    print(json.dumps(found))


def _as_stored(field):
    is_text = field.get_internal_type() == "TextField"
    return Cast(field.attname, models.TextField()) if is_text else field.attname


def _plain(field, value):
    if isinstance(field, models.FileField) and value:
        with default_storage.open(value) as file:
            return value, hashlib.sha256(file.read()).hexdigest()
    if field.get_internal_type() == "JSONField":  # PostgreSQL has its own order for keys.
        return json.dumps(value, sort_keys=True)
    return value.isoformat() if isinstance(value, datetime) else value


if __name__ == "__main__":
    django.setup()
    {"fill": fill, "show": show}[sys.argv[1]]()
