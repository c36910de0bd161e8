"""What a trainer's token may do."""

from uuid import UUID

from accounts.confinements import Confinement
from training.runs.models import Run


def of(run: Run) -> Confinement:
    """Its curriculum has to be ready. No held-out split is among that one's sources."""
    splits: dict[str, frozenset[UUID]] = {}
    for split, release in run.curriculum.sources.values_list("split", "release"):
        splits[split] = splits.get(split, frozenset()) | {release}
    return Confinement(requests(run.id, run.curriculum_id), splits, run.model_id)


def requests(run_id: UUID, curriculum_id: UUID) -> str:
    own, curriculum = f"training/{run_id}", f"curricula/{curriculum_id}"
    allowed = {
        "GET": [
            f"{own}(/.*)?",
            f"{curriculum}(/.*)?",
            "environments/[^/]+/[^/]+/health",
            "episodes(/[^/]+(/steps|/reward)?)?",
            "groups/[^/]+",
            "recordings/.+",
        ],
        "POST": [
            f"{own}/(weights|steps|checkpoints|evaluations)",
            f"{curriculum}/(batches|results)",
            "episodes(/[^/]+/(steps|close|ping))?",
            "groups",
            "recordings(/[^/]+/close)?",
        ],
        "PUT": [f"{own}/checkpoints/[0-9]+/files/.+"],
    }
    return "|".join(f"{method} /api/v1/({'|'.join(paths)})" for method, paths in allowed.items())
