"""The verifier of a rescoring, and the version that its scores go by."""

import hashlib

import msgspec

from environments import verifiers, vetting
from environments.models import Release
from environments.verifiers import MATCHING, OWN, Part
from episodes.rewards import rubrics
from episodes.shapes import Json
from inference import lookup
from rollyard import HubError

HINT = "docs/rescoring.md has examples."


def read(data: object, release: Release) -> Part:
    try:
        msgspec.json.encode(data)
        return vetting.read(data, release.manifest)
    except UnicodeError:
        raise HubError(422, "bad_verifier", "The verifier holds half a character.", HINT) from None
    except ValueError as error:
        raise HubError(422, "bad_verifier", str(error), HINT) from None


def of_release(origin: Release, release: Release) -> Part:
    """What `origin` would give, as far as a stored trajectory of `release` can tell."""
    rules = origin.manifest.verifier
    plan = rules.plan
    if rules.kind in MATCHING:
        plan = _with_own_reward(plan or Part(OWN), _matching(origin))
    if plan is None:
        detail = f"{origin} makes its reward in its own code, which runs only in a live episode."
        raise HubError(422, "bad_verifier", detail, "Give a `verifier` instead.")
    try:
        vetting.check_fit(plan, release.manifest)
    except ValueError as error:
        raise HubError(422, "bad_verifier", f"{error}.", HINT) from None
    return verifiers.normalised(plan)


def version(plan: Part, release: Release, origin: Release | None) -> str:
    """Equal for verifiers that score alike. Raises `HubError` for a judge that is unknown."""
    judges = [lookup.find_owned(release.environment.owner, name) for name in plan.judges]
    served = [(judge.url, judge.served_as) for judge in judges]
    evolved = [rubrics.current_version(release)] if plan.uses("rubric") else []
    return hashlib.sha256(
        msgspec.json.encode([plan, served, top(plan, origin), *evolved])
    ).hexdigest()


def top(plan: Part, origin: Release | None) -> float | None:
    """The reward that a release counts as a success, where its verifier does not say."""
    declared = origin.manifest.verifier.range if origin else None
    return declared[1] if declared and not plan.uses("pairwise") else None


def _matching(table: Release) -> Json:
    rules = table.manifest.verifier
    options = {key: getattr(rules, key) for key in verifiers.KEYS[rules.kind]}
    return options | {"kind": rules.kind, "answer": table.manifest.tasks.answer}


def _with_own_reward(part: Part, matching: Json) -> Part:
    """A table's own reward is a rule, which unlike code can be run on a stored answer."""
    if part.kind == OWN:
        return msgspec.structs.replace(part, **matching)
    parts = [_with_own_reward(inner, matching) for inner in part.parts]
    return msgspec.structs.replace(part, parts=parts)
