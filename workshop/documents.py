"""Runs and rounds, as the API shows them."""

from datetime import datetime
from typing import Annotated, Literal, cast
from uuid import UUID

from msgspec import Meta, Struct

from inference.shapes import Json, Usage
from workshop.models import Round, Run

Moment = Annotated[datetime, Meta(tz=True)]
Kind = Literal["shaping", "drafting", "growing"]
Status = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]


class WorkshopRun(Struct):
    id: UUID
    kind: Kind
    owner: str
    # Its job's, which has the log and can be cancelled.
    job: UUID
    status: Status
    stage: str
    progress: float
    error: str
    model: str | None
    # The release that it starts from, and the one that it made.
    release: str | None
    result: str | None
    settings: Json
    outcome: Json
    usage: Usage
    page: str
    created_by: str
    created_at: Moment
    ended_at: Moment | None


class WorkshopRound(Struct):
    arm: str
    number: int
    prompt: list[Json]
    reply: str
    code: str
    diff: str
    problem: str | None
    measured: Json
    usage: Usage
    # Null while it is being measured.
    ended_at: Moment | None


def of_run(run: Run) -> WorkshopRun:
    job = run.job
    return WorkshopRun(
        id=run.id,
        kind=cast(Kind, run.kind),
        owner=run.owner.name,
        job=job.id,
        status=cast(Status, job.status),
        stage=job.stage,
        progress=job.progress,
        error=job.error,
        model=str(run.model) if run.model else None,
        release=str(run.release) if run.release else None,
        result=str(run.result) if run.result else None,
        settings=run.settings,
        outcome=run.outcome,
        usage=run.usage,
        page=run.get_absolute_url(),
        created_by=job.created_by.username,
        created_at=run.created_at,
        ended_at=job.ended_at,
    )


def of_round(round: Round) -> WorkshopRound:
    return WorkshopRound(
        arm=round.arm,
        number=round.number,
        prompt=round.prompt,
        reply=round.reply,
        code=round.code,
        diff=round.diff,
        problem=round.problem or None,
        measured=round.measured,
        usage=round.usage,
        ended_at=round.ended_at,
    )
