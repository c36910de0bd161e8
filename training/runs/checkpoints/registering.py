"""Register a checkpoint as a model, which its user then serves."""

import shlex

from django.db import transaction
from yarl import URL

from accounts import access
from accounts.models import Role, User
from evaluations.models import Evaluation
from inference import families, registry
from inference.models import Model
from rollyard import HubError
from training.runs import evaluating, judges, policies
from training.runs.bases import Base
from training.runs.checkpoints import downloading
from training.runs.documents import RegisteredCheckpoint
from training.runs.launch import vllm
from training.runs.models import Checkpoint, Run
from training.runs.requests import CheckpointModel


def register(user: User, run: Run, steps: int, wanted: CheckpointModel) -> RegisteredCheckpoint:
    access.require_role(user, run.owner, Role.WRITER)
    folder = run.label_after(steps)
    model = registry.drafted(
        user,
        _full_name(run, wanted.name or folder),
        wanted.url,
        key=wanted.key,
        served_as=wanted.served_as or folder,
        api=Model.Api.TOKENS,
        tokenizer=Base(run.base, run.revision).tokenizer,
        family=families.guess(run.base),
    )
    with transaction.atomic():
        run.owner.lock()
        checkpoint = downloading.find(run, steps)
        _require_unregistered(checkpoint)
        _continue_row(checkpoint, model)
        registry.store(user, model)
        checkpoint.model = model
        checkpoint.save(update_fields=["model"])
        judges.require_apart(model)
    return RegisteredCheckpoint(
        model=str(model),
        url=model.url,
        served_as=model.served_as,
        commands=[_download(checkpoint), _built_in(checkpoint, model)],
        vllm_command=_vllm(checkpoint, model),
    )


def _full_name(run: Run, name: str) -> str:
    """Its evaluations belong to the run's owner."""
    owner, _, bare = name.rpartition("/")
    if owner.lower() not in ("", run.owner.name):
        detail = f"The run is {run.owner}'s, and so is a model of its checkpoint."
        raise HubError(422, "invalid", detail, "Give a name with no slash.")
    return f"{run.owner.name}/{bare}"


def _require_unregistered(checkpoint: Checkpoint) -> None:
    if checkpoint.is_registered:
        detail = f"The {checkpoint} is registered already, as {checkpoint.model}."
        raise HubError(409, "registered", detail, "Change that with `rollyard model set`.")


def _continue_row(checkpoint: Checkpoint, model: Model) -> None:
    """The model that these weights were evaluated as becomes this one, and keeps its results."""
    held_out = checkpoint.run.held_out.filter(steps=checkpoint.steps)
    if held_out.filter(evaluation__status=Evaluation.Status.RUNNING).exists():
        detail = "These weights are being evaluated."
        raise HubError(409, "evaluating", detail, "Register them when that has ended.")
    evaluated = evaluating.models_of(held_out)
    policies.retire(evaluated)
    if earlier := evaluated.exclude(retired_at=None).first():
        model.id, model.created_at = earlier.id, earlier.created_at
        earlier.evaluations.filter(served_as=earlier.served_as).update(served_as=model.served_as)


def _download(checkpoint: Checkpoint) -> str:
    run, steps = checkpoint.run, checkpoint.steps
    return f"rollyard training download {run.id} {run.label_after(steps)} --steps {steps}"


def _built_in(checkpoint: Checkpoint, model: Model) -> str:
    folder = checkpoint.run.label_after(checkpoint.steps)
    words = ["rollyard", "model", "serve", folder, *_port(model)]
    return shlex.join(words + ["--served-as", model.served_as] * (model.served_as != folder))


def _vllm(checkpoint: Checkpoint, model: Model) -> str:
    run = checkpoint.run
    folder = run.label_after(checkpoint.steps)
    if rank := run.plan.lora_rank:
        words = [run.base, *(["--revision", run.revision] if run.revision else [])]
        words += [*vllm.lora_options(rank), "--lora-modules", f"{model.served_as}={folder}"]
    else:
        words = [folder, "--served-model-name", model.served_as]
    return shlex.join(["vllm", "serve", *words, "--host", "127.0.0.1", *_port(model)])


def _port(model: Model) -> list[str]:
    """Without one in its address, a proxy stands before it."""
    return ["--port", str(URL(model.url).explicit_port or 8001)]
