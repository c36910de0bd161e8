"""Refuse what cannot be shaped, and queue the rest."""

import msgspec

from accounts import access
from accounts.models import Actor, Role, Scope, User
from environments import lookup
from environments.models import Release
from inference import lookup as models
from rollyard import HubError
from workshop import starting
from workshop.models import Run
from workshop.replies import Problem
from workshop.shaping import briefs
from workshop.shaping.plans import UNSHAPED, Plan
from workshop.shaping.shapes import SIGNATURE

FORMAT = "gymnasium"


def start(user: User, release: Release, model: str | None, plan: Plan) -> Run:
    _require_shapeable(user, release)
    _require_coherent(bool(model), plan)
    reward = None if plan.reward is None else _checked(plan.reward)
    variant = lookup.find_variant(release, plan.variant.replace("/", "-")).name
    plan = msgspec.structs.replace(plan, variant=variant, reward=reward)
    writer = models.find_to_call(user, model) if model else None
    return starting.start(user, release.environment.owner, Run.Kind.SHAPING, plan, writer, release)


def _require_shapeable(actor: Actor, release: Release) -> None:
    if release.format != FORMAT:
        detail = f"{release} has the format {release.format}, and only Gymnasium's can be shaped."
        hint = "`rollyard init NAME --format gymnasium --entry ID` makes one from a registered id."
        raise HubError(409, "not_gymnasium", detail, hint)
    if "train" in release.manifest.tasks.held_out:
        detail = f"A probe plays the train split, and {release} holds that out."
        raise HubError(422, "held_out", detail, "Publish a version that holds out only `test`.")
    access.require_scope(actor, Scope.WRITE)
    owner = release.environment.owner
    if not access.has_role(actor, owner.id, Role.WRITER):
        detail = f"Only writers of {owner} may shape {release}."
        hint = f"Ask an owner of {owner} for that role, or publish an environment of your own."
        raise HubError(403, "forbidden", detail, hint)


def _require_coherent(has_model: bool, plan: Plan) -> None:
    if has_model == (plan.reward is not None):
        hint = "A model writes and revises a function. One of your own is only measured."
        raise HubError(422, "invalid", "Give either a model or a reward function.", hint)
    if plan.baselines and plan.probe_only:
        detail = "Baselines are compared by their final runs, and only a probe was asked for."
        raise HubError(422, "invalid", detail, "Leave one of the two out.")
    if not has_model and (others := [name for name in plan.baselines if name != UNSHAPED.name]):
        hint = "A function of your own can be compared with `unshaped`."
        raise HubError(422, "invalid", f"The baseline `{others[0]}` needs a model.", hint)


def _checked(code: str) -> str:
    code = code.removeprefix("\ufeff").replace("\r\n", "\n").rstrip() + "\n"
    try:
        briefs.require_usable(code)
        if "reward_fn" not in code:
            raise Problem("The code does not define `reward_fn`.")
    except Problem as problem:
        hint = f"Give Python that defines `{SIGNATURE}`, which returns a bonus."
        raise HubError(422, "bad_function", str(problem), hint) from None
    return code
