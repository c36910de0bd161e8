"""The first steps of an author, a trainer and a researcher, and which of them someone has taken."""

from typing import NamedTuple

from django.db.models import Case, QuerySet, When
from django.urls import reverse

from accounts.models import Actor, User
from audits.models import Audit
from environments.models import Environment, Release
from evaluations.models import Evaluation
from hub import bootstrap
from inference.models import Model
from recordings.models import Recording
from training.curriculum.models import Curriculum

FIRST = "my-environment"
MORE = " \\\n  "  # A command goes on in the next line.
PUBLISH_FIRST = (f"rollyard init {FIRST}", f"rollyard publish {FIRST}")


class Step(NamedTuple):
    title: str
    why: str
    url: str
    commands: tuple[str, ...]
    is_done: bool

    @property
    def lines(self) -> str:
        return "".join(f"\n{command}" for command in self.commands)


class Guide(NamedTuple):
    who: str
    goal: str
    steps: list[Step]

    @property
    def is_finished(self) -> bool:
        return self.steps[-1].is_done

    @property
    def next_step(self) -> Step:
        return next(step for step in self.steps if not step.is_done)


class Subject(NamedTuple):
    """The environment that commands name. On an empty hub they have to publish it first."""

    name: str
    commands: tuple[str, ...]
    evaluate_url: str


def for_visitor(actor: Actor) -> list[Guide]:
    own = _own_environment(actor)
    subject = _subject(actor, _environment_to_try(actor, own))
    return [_author(actor, own), _trainer(actor, subject), _researcher(actor, subject)]


def _author(actor: Actor, own: Environment | None) -> Guide:
    audits = Audit.objects.filter(release__environment=own, follows_publish=False)
    publish = Step(
        "Publish an environment",
        "Drop a spreadsheet of tasks or a package, or start from a small one that works.",
        reverse("publish"),
        PUBLISH_FIRST,
        is_done=own is not None,
    )
    audit = Step(
        "Run its full audit",
        "The hub plays it, and shows the episodes in which a wrong answer pays.",
        reverse("environment-audit", args=[own.owner.name, own.name]) if own else "",
        (f"rollyard audit {own}",),
        is_done=own is not None and audits.exists(),
    )
    return Guide("author", "Write an environment", [publish, audit])


def _trainer(actor: Actor, subject: Subject) -> Guide:
    model = _models(actor).filter(api=Model.Api.TOKENS).first()
    add_model = () if model else ("rollyard model add MODEL --url URL --api tokens",)
    curriculum = Step(
        "Make a curriculum",
        "It hands your trainer batches of the tasks whose rewards will vary.",
        reverse("curricula"),
        (*subject.commands, f"rollyard curriculum create {subject.name}{MORE}--batch-size 2"),
        is_done=Curriculum.objects.visible_to(actor).filter(created_by=actor.pk).exists(),
    )
    record = Step(
        "Record your agent",
        "It runs unmodified, and the hub keeps the exact tokens that it sampled.",
        reverse("recordings"),
        (*add_model, f"rollyard record {model or 'MODEL'} -- python agent.py"),
        is_done=Recording.objects.filter(created_by=actor.pk).exists(),
    )
    return Guide("trainer", "Train your own agent", [curriculum, record])


def _researcher(actor: Actor, subject: Subject) -> Guide:
    model = _models(actor).first()
    add = Step(
        "Add a model",
        "Any OpenAI-compatible endpoint will do. Its URL ends in /v1.",
        reverse("add-model"),
        ("rollyard model add MODEL --url URL",),
        is_done=model is not None,
    )
    evaluate = Step(
        "Evaluate it",
        "It gets a score with an interval, and a row on the leaderboard.",
        subject.evaluate_url,
        (*subject.commands, f"rollyard eval {subject.name}{MORE}--model {model}"),
        is_done=Evaluation.objects.filter(created_by=actor.pk).exists(),
    )
    return Guide("researcher", "Compare models", [add, evaluate])


def _models(actor: Actor) -> QuerySet[Model]:
    return Model.objects.visible_to(actor).registered().select_related("owner")


def _playable(actor: Actor) -> QuerySet[Environment]:
    ready = Environment.objects.visible_to(actor).filter(latest__status=Release.Status.READY)
    return ready.select_related("owner")


def _own_environment(actor: Actor) -> Environment | None:
    """The examples are published in the first user's name, and are not their work."""
    examples = [folder.name for folder in bootstrap.example_folders()]
    own = _playable(actor).filter(latest__published_by=actor.pk)
    return own.exclude(owner__name=bootstrap.ADMIN, name__in=examples).order_by("id").first()


def _environment_to_try(actor: Actor, own: Environment | None) -> Environment | None:
    """Their own, or else the simplest example. Never one that would teach the wrong thing."""
    best_first = Case(
        When(id=own.id if own else None, then=0),
        When(owner__name=bootstrap.ADMIN, name="small-sums", then=1),
        default=2,
    )
    sound = _playable(actor).exclude(latest__verdict=Release.Verdict.BLOCKED)
    return sound.order_by(best_first, "id").first()


def _subject(actor: Actor, environment: Environment | None) -> Subject:
    if environment:
        url = reverse("evaluate", args=[environment.owner.name, environment.name])
        return Subject(str(environment), (), url)
    owner = actor.username if isinstance(actor, User) else "YOUR-NAME"
    return Subject(f"{owner}/{FIRST}", PUBLISH_FIRST, reverse("publish"))
