"""What a trainer's token may do."""

from uuid import UUID

from accounts.confinements import Confinement
from training.runs.models import Run


def of(run: Run) -> Confinement:
    releases = frozenset(run.releases.values_list("id", flat=True))
    return Confinement(requests(run.id, run.curriculum_id), releases, run.model_id)


def requests(run_id: UUID, curriculum_id: UUID) -> str:
    own, curriculum = f"training/{run_id}", f"curricula/{curriculum_id}"
    allowed = {
        "GET": [
            f"{own}(/.*)?",
            f"{curriculum}(/.*)?",
            "episodes(/[^/]+(/steps|/reward)?)?",
            "groups/[^/]+",
            "recordings/.+",
        ],
        "POST": [
            f"{own}/(weights|steps|checkpoints|evaluations)",
            f"{curriculum}/(batches|results)",
            "episodes(/[^/]+/(steps|close))?",
            "groups",
            "recordings(/[^/]+/close)?",
        ],
        "PUT": [f"{own}/checkpoints/[0-9]+/files/.+"],
    }
    return "|".join(f"{method} /api/v1/({'|'.join(paths)})" for method, paths in allowed.items())
