import msgspec
from django.db import models
from django.db.models import Q

from environments import answers
from environments.fields import JSONTextField
from environments.variants import Tools
from episodes.models.episodes import Episode, Status
from episodes.shapes import Action, Injection, Json, Message, ModelCall, Transition


class Opening(models.Model):
    """What the agent was given before its first step, and whatever else belongs to no step."""

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True)
    # Each is null where the release has it already.
    task = JSONTextField(null=True)
    tools = JSONTextField(null=True)
    # Asking for the prompt can change an ORS environment, so a replay must know when and how.
    messages = JSONTextField(null=True)
    prompt_form = models.CharField(max_length=8, blank=True)
    prompted_at = models.PositiveIntegerField(null=True)
    prompted_again_at = models.PositiveIntegerField(null=True)  # In the other form.
    model_calls = JSONTextField(null=True)
    # The messages with which the environment graded an episode that was closed before its end.
    # Empty if that faulted.
    settlement = JSONTextField(null=True)

    def __str__(self) -> str:
        return f"opening of episode {self.episode_id}"

    @property
    def failed_to_settle(self) -> bool:
        return bool(self.settlement == [])

    @property
    def settling(self) -> list[Message]:
        return msgspec.convert(self.settlement or [], list[Message])

    @property
    def shown_task(self) -> Json | None:
        """A custom task is stored with whatever answers its player put in it."""
        if self.task is None or self.episode.held_out:
            return None
        return answers.without_private(self.episode.release.manifest.tasks, self.task)


class Step(models.Model):
    pk = models.CompositePrimaryKey("episode_id", "seq")
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="steps", db_index=False)
    seq = models.PositiveIntegerField()
    action = JSONTextField()
    messages = JSONTextField()
    tools = JSONTextField(null=True)
    reward = models.FloatField(null=True)
    # The episode's, once this step was over.
    status = models.CharField(max_length=16, choices=Status)
    # What the hub did to it on purpose. The player is not told.
    injected = JSONTextField(null=True)
    # Those of the environment. They may quote answers, so only writers read them.
    model_calls = JSONTextField(null=True)
    resume_token = models.CharField(max_length=32, blank=True)
    seconds = models.FloatField()
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="a_failed_step_has_no_reward",
                condition=~Q(status=Status.FAILED) | Q(reward__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return f"step {self.seq} of episode {self.episode_id}"

    @property
    def transition(self) -> Transition:
        return Transition(
            self.seq,
            msgspec.convert(self.action, Action),
            msgspec.convert(self.messages, list[Message]),
            msgspec.convert(self.tools, Tools | None),
            self.reward,
            self.status,
            msgspec.convert(self.injected or [], list[Injection]),
            msgspec.convert(self.model_calls or [], list[ModelCall]),
        )


class Score(models.Model):
    """One verifier's judgement of an episode. Rows are only ever added."""

    # The verifiers that a release has: its steps' rewards, its manifest's, and an ORS class's.
    OWN, PLAN, GROUP = "environment", "verifier", "score_group"

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="scores", db_index=False)
    verifier = models.CharField(max_length=100)
    verifier_version = models.CharField(max_length=64)
    reward = models.FloatField()
    success = models.BooleanField(null=True)
    components = JSONTextField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "episode", "verifier", "verifier_version", name="one_score_a_verifier_version"
            )
        ]

    def __str__(self) -> str:
        return f"{self.verifier} score of episode {self.episode_id}"
