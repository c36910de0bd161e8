"""Check that a table can grow, before anything is spent on it."""

import shutil
import tempfile
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.files import File

from accounts import access
from accounts.models import Role, User
from environments import lookup, offloading
from environments.lookup import Reference
from environments.models import Release
from environments.tables import entries
from inference import lookup as models
from nodes import connections
from rollyard import HubError
from workshop import starting
from workshop.growing import facts, tables
from workshop.growing.facts import Fact
from workshop.growing.requests import NewGrowth
from workshop.growing.walks import Graph
from workshop.models import Run

# Those that judge a reply by a known answer.
KINDS = ("exact", "numeric", "math", "choice")
MOST_TASKS, LARGEST_TABLE = 200_000, 256 * 1024 * 1024


def start(user: User, wanted: NewGrowth, upload: "File[bytes] | None") -> Run:
    release = lookup.find_ready_release(user, Reference.parse(wanted.environment, user.username))
    access.require_role(user, owner := release.environment.owner, Role.WRITER)
    _require_a_plain_table(release)
    model = models.find_to_call(user, wanted.model)
    wanted.solver = str(models.find_to_call(user, wanted.solver) if wanted.solver else model)
    wanted.environment, wanted.model = str(release), str(model)
    wanted.split = _split(release, wanted.split)
    known = None if upload is None else _facts(release, upload, wanted.hops)
    return starting.start(user, owner, Run.Kind.GROWING, wanted, model, release, known)


def _require_a_plain_table(release: Release) -> None:
    verifier = release.manifest.verifier
    if release.format != "table":
        raise _unfit(f"{release} is not a task table.", "Name one that is.")
    if verifier.kind not in KINDS or verifier.parts:
        hint = f"Its verifier must be one of {', '.join(KINDS)}, with no further parts."
        raise _unfit(f"{release} does not judge a reply by a known answer alone.", hint)
    if release.task_count > MOST_TASKS or max(release.size, release.task_file_size) > LARGEST_TABLE:
        limits = f"{MOST_TASKS:,} tasks or {LARGEST_TABLE >> 20} MB"
        raise _unfit(f"{release} has more than {limits}.", "Grow a part of it.")


def _split(release: Release, name: str) -> str:
    variant = release.variants[0]
    names = [lookup.find_split(variant, name).name] if name else [s.name for s in variant.splits]
    if open_ones := [each for each in names if not tables.is_held_out(release, each)]:
        return "train" if "train" in open_ones else open_ones[0]
    detail = f"{', '.join(names)} of {release} is for testing, so no model may see or add to it."
    raise _unfit(detail, "Grow a split that is trained on.")


def _facts(release: Release, upload: "File[bytes]", hops: int) -> list[Fact]:
    if release.manifest.verifier.kind == "choice" or release.manifest.tasks.choices:
        hint = "Leave the facts out, and it grows by back-translation."
        raise _unfit(f"The tasks of {release} have choices, and a walk gives none.", hint)
    name, hint = upload.name or "", "Mend the file, and send it again."
    suffix = PurePosixPath(name).suffix.lower() if entries.is_table(name) else ""
    connections.give_back()
    with tempfile.NamedTemporaryFile(suffix=suffix, dir=settings.SCRATCH_DIR) as file:
        shutil.copyfileobj(upload, file)
        file.flush()
        found = offloading.TEXTS.run(facts.read_in_child, Path(file.name))
    if isinstance(found, str):
        raise HubError(422, "bad_facts", f"The table of facts cannot be read. {found}", hint)
    if not Graph(found).walks(hops, 1):
        detail = f"The {len(found):,} facts hold no walk of {hops} hops with a single answer."
        hint = "One fact's object must be another's subject, spelt alike. Or give fewer hops."
        raise HubError(422, "bad_facts", detail, hint)
    return found


def _unfit(detail: str, hint: str) -> HubError:
    return HubError(422, "cannot_grow", detail, hint)
