"""Store the episodes that prove a finding. The rest of an audit's leave no trace."""

import msgspec
from django.db import transaction
from django.utils import timezone

from audits.lab import Trial
from episodes.models import Recurrence, Score, Status
from episodes.storing import journal, rows


@transaction.atomic
def store(trial: Trial) -> None:
    record, mask = trial.record, trial.secrecy.from_storage
    record.ended_at = record.ended_at or timezone.now()
    if record.status == Status.FAILED:
        record.fault_recurrence = Recurrence.UNKNOWN
    trial.hide_private_fields()
    entry = [rows.new_episode(record), rows.opening(record, trial.opening, mask)]
    for step, seconds in zip(trial.steps, trial.seconds, strict=True):
        entry.append(rows.step(record, step, "", seconds, mask))
    if record.reward is not None and not trial.verdict:
        entry.append(rows.score(record, trial.tally.components()))
    journal.commit(entry)
    if verdict := trial.verdict:
        Score.objects.create(
            episode_id=record.id,
            verifier=Score.PLAN,
            verifier_version=record.release.version,
            reward=verdict.reward,
            success=verdict.success,
            components=msgspec.to_builtins([verdict]),
            created_at=record.ended_at,
        )
