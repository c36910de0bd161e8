"""An owner's readers see its curricula, and its writers train with them."""

from uuid import UUID

from accounts import access
from accounts.models import Actor, Owner, Role, Scope, User
from rollyard import HubError
from training.curriculum.models import Curriculum


def find(actor: Actor, id: UUID) -> Curriculum:
    if found := Curriculum.objects.visible_to(actor).select_related("owner").filter(id=id).first():
        return found
    raise not_found(id)


def find_to_train(user: User, id: UUID) -> Curriculum:
    curriculum = find(user, id)
    require_trainer(user, curriculum.owner)
    run = getattr(curriculum, "training_run", None)
    if run and run.job.is_open and user.token_job != run.job_id:
        detail = f"The training run {run} is using this curriculum."
        raise HubError(409, "in_training", detail, "Make another for a trainer of your own.")
    if not curriculum.pool:
        raise _not_ready(curriculum)
    return curriculum


def require_trainer(user: User, owner: Owner) -> None:
    """The scope is `play`, so that a trainer's token need not be able to publish."""
    access.require_role(user, owner, Role.WRITER, Scope.PLAY)


def not_found(id: UUID) -> HubError:
    hint = "Check the id, and that this token's user belongs to its owner."
    return HubError(404, "unknown_curriculum", f"There is no curriculum {id} for you.", hint)


def _not_ready(curriculum: Curriculum) -> HubError:
    if curriculum.status == Curriculum.Status.FAILED:
        detail = f"The curriculum could not be prepared. {curriculum.error}"
        return HubError(409, "not_ready", detail, "Mend that, and make another.")
    hint = "Ask again once its `status` is `ready`."
    return HubError(409, "not_ready", "The curriculum is still being prepared.", hint)
