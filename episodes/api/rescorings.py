from typing import cast
from uuid import UUID

import msgspec
from django.db.models import Count, F, Q, QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access
from accounts.models import Actor, Role, User
from accounts.parsing import Strict, parse
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from episodes.models import AWAITED, GRADED, RescoredEpisode, Rescoring
from episodes.rescoring import plans, starting, summaries
from episodes.shapes import Json
from jobs.models import Job

OUTCOMES = {
    "raised": Q(score__reward__gt=F("episode__reward")),
    "lowered": Q(score__reward__lt=F("episode__reward")),
    "unchanged": Q(score__reward=F("episode__reward")),
    "failed": Q(fault_data__isnull=False),
    "waiting": AWAITED,
}


def _text(help_text: str | None = None, longest: int = 200) -> serializers.CharField:
    return serializers.CharField(max_length=longest, required=False, help_text=help_text)


class NewRescoring(Strict):
    environment = serializers.CharField(max_length=300, help_text="Whose episodes to score.")
    verifier = serializers.DictField(required=False, help_text="A verifier of any kind.")
    from_release = _text("In its place, the version whose verifier to use.")
    name = _text("What to call the scores. It defaults to the verifier's name.", 100)

    variant = _text()
    split = _text()
    index = serializers.IntegerField(min_value=0, max_value=2**63 - 1, required=False)
    status = serializers.ChoiceField([status.value for status in GRADED], required=False)
    model = _text()
    player = _text()
    group = serializers.UUIDField(required=False)
    evaluation = serializers.UUIDField(required=False)
    episodes = serializers.ListField(child=serializers.UUIDField(), max_length=1000, required=False)

    def validate(self, given: Json) -> Json:
        if ("verifier" in given) == ("from_release" in given):
            raise serializers.ValidationError("Give either `verifier` or `from_release`.")
        return given | {name: given[name].lower() for name in {"variant", "player"} & {*given}}


class RescoringQuery(serializers.Serializer[None]):
    environment = _text("`OWNER/NAME`.", 300)


class OutcomeQuery(serializers.Serializer[None]):
    outcome = serializers.ChoiceField(list(OUTCOMES), required=False)


class RescoringSerializer(serializers.Serializer[Rescoring]):
    id = serializers.UUIDField(source="job_id", help_text="Its job's too.")
    environment = serializers.CharField(source="release.environment")
    version = serializers.CharField(source="release.version")
    filters = serializers.DictField()
    verifier = serializers.CharField()
    verifier_version = serializers.CharField()
    plan = serializers.DictField(source="plan_data")
    from_release = serializers.CharField(source="origin.version", allow_null=True)
    status = serializers.ChoiceField(Job.Status.values, source="job.status")
    progress = serializers.FloatField(source="job.progress")
    error = serializers.CharField(source="job.error", allow_blank=True)
    episodes = serializers.IntegerField(source="size", allow_null=True)
    warnings = serializers.ListField(child=serializers.CharField())
    created_by = serializers.CharField(source="job.created_by")
    created_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(source="job.ended_at", allow_null=True)


class RescoredEpisodeSerializer(serializers.Serializer[RescoredEpisode]):
    episode = serializers.UUIDField(source="episode_id")
    page = serializers.CharField(source="episode.get_absolute_url")
    old_reward = serializers.FloatField(source="episode.reward", allow_null=True)
    old_success = serializers.BooleanField(source="episode.success", allow_null=True)
    new_reward = serializers.FloatField(source="score.reward", allow_null=True)
    new_success = serializers.BooleanField(source="score.success", allow_null=True)
    fault = serializers.DictField(source="fault_data", allow_null=True)


class RescoringList(generics.ListAPIView[Rescoring]):
    serializer_class = RescoringSerializer

    def get_queryset(self) -> QuerySet[Rescoring]:
        user = cast(User, self.request.user)
        if name := parse(RescoringQuery, self.request.query_params).get("environment"):
            environment = lookup.find_environment(user, Reference.parse(name, user.username))
            return _visible(user).filter(release__environment=environment)
        return _visible(user)

    def post(self, request: Request) -> Response:
        user, wanted = cast(User, request.user), parse(NewRescoring, request.data)
        reference = Reference.parse(wanted.pop("environment"), user.username)
        release = _writable(user, reference)
        if version := wanted.pop("from_release", None):
            origin = _writable(user, reference._replace(version=version))
            plan, name = plans.of_release(origin, release), f"release {origin.version}"
        else:
            origin, plan = None, plans.read(wanted.pop("verifier"), release)
            name = plan.name
        name = wanted.pop("name", name)
        started = starting.start(user, release, plan, name, msgspec.to_builtins(wanted), origin)
        return Response(_whole(started), 201)


class RescoredEpisodeList(generics.ListAPIView[RescoredEpisode]):
    serializer_class = RescoredEpisodeSerializer
    ordering = "id"  # As they were scored.

    def get_queryset(self) -> QuerySet[RescoredEpisode]:
        outcome = parse(OutcomeQuery, self.request.query_params).get("outcome")
        found = get_object_or_404(_visible(self.request.user), job=self.kwargs["id"])
        entries = found.entries.select_related("episode", "score").defer("score__components")
        return entries.filter(OUTCOMES[outcome]) if outcome else entries


@api_view(["GET"])
def rescoring(request: Request, id: UUID) -> Response:
    return Response(_whole(get_object_or_404(_visible(request.user), job=id)))


def _visible(actor: Actor) -> QuerySet[Rescoring]:
    joined = "job__created_by", "release__environment__owner", "origin"
    bulky = [
        f"{each}__{part}" for each in ("release", "origin") for part in ("readme", "variants_data")
    ]
    return Rescoring.objects.visible_to(actor).select_related(*joined).defer(*bulky)


def _writable(user: User, reference: Reference) -> Release:
    """Before its verifier is read, since an error can tell what the manifest holds."""
    release = lookup.find_ready_release(user, reference)
    access.require_role(user, release.environment.owner, Role.WRITER)
    return release


def _whole(found: Rescoring) -> Json:
    counts = found.entries.aggregate(scored=Count("score"), failed=Count("fault_data"))
    columns = "episode", "episode__reward", "score__reward", "episode__success", "score__success"
    pairs = found.entries.exclude(score=None).order_by("id").values_list(*columns)
    summary = summaries.compare(map(summaries.Pair._make, pairs))
    return {**RescoringSerializer(found).data, **counts, "summary": msgspec.to_builtins(summary)}
