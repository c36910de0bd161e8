from typing import Any, cast
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny, IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from accounts.parsing import parse, read
from environments import lookup
from environments.lookup import Reference
from episodes.showing import representations
from evaluations import benchmarks, reading, results, steering
from evaluations.api.benchmarks import BenchmarkSerializer, release_of
from evaluations.benchmarks import Choices, Text
from evaluations.models import Benchmark, Evaluation, Trial
from evaluations.queries import EvaluationQuery, TrialQuery
from inference import lookup as models
from rollyard import HubError


class NewEvaluation(Choices, kw_only=True):
    model: Text
    environment: Text | None = None
    benchmark: Text | None = None
    private: bool = False
    record: bool = True


class SummaryQuery(serializers.Serializer[None]):
    summary = serializers.BooleanField(default=True, help_text="Without it, polling is cheap.")


class EvaluationSerializer(serializers.Serializer[Evaluation]):
    id = serializers.UUIDField()
    benchmark = BenchmarkSerializer()
    model = serializers.CharField()
    served_as = serializers.CharField()
    family = serializers.CharField(allow_blank=True)
    private = serializers.BooleanField()
    record = serializers.BooleanField(
        help_text="Whether it records what episodes it can. Once complete, whether it did any."
    )
    status = serializers.ChoiceField(Evaluation.Status.values)
    error = serializers.SerializerMethodField(help_text="Why it is incomplete.")
    pause_reason = serializers.CharField(
        allow_blank=True, help_text="Why a running one is paused. Empty if it is not."
    )
    played = serializers.IntegerField(help_text="How many trials have an episode that counts.")
    retried = serializers.IntegerField(help_text="Episodes that did not count, and were replaced.")
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(allow_null=True)
    page = serializers.CharField(source="get_absolute_url")

    def get_error(self, evaluation: Evaluation) -> str | None:
        return reading.reason(self.context["request"].user, evaluation) or None


class TrialSerializer(serializers.Serializer[Trial]):
    index = serializers.IntegerField()
    rollout = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    void = serializers.BooleanField(help_text="Its tries ran out. Resuming plays it again.")
    episode = serializers.SerializerMethodField()

    def get_episode(self, trial: Trial) -> dict[str, Any]:
        assert trial.episode
        return representations.episode(trial.episode)


class EvaluationList(generics.ListAPIView[Evaluation]):
    serializer_class = EvaluationSerializer
    permission_classes = [IsAuthenticatedOrReadOnly]

    def get_queryset(self) -> QuerySet[Evaluation]:
        wanted = parse(EvaluationQuery, self.request.query_params)
        return reading.matching(self.request.user, **wanted)

    def post(self, request: Request) -> Response:
        user, wanted = cast(User, request.user), read(request, NewEvaluation)
        benchmark, model = _benchmark(user, wanted), models.find_to_call(user, wanted.model)
        started = steering.start(
            user, benchmark, model, private=wanted.private, record=wanted.record
        )
        return Response(_whole(request, started), 201)


class TrialList(generics.ListAPIView[Trial]):
    serializer_class = TrialSerializer
    permission_classes = [AllowAny]
    ordering = "id"  # As they were dealt.

    def get_queryset(self) -> QuerySet[Trial]:
        actor, wanted = self.request.user, parse(TrialQuery, self.request.query_params)
        found = reading.find(actor, self.kwargs["id"])
        return reading.open_to(actor, reading.trials(found, **wanted))


@api_view(["GET"])
@permission_classes([AllowAny])
def evaluation(request: Request, id: UUID) -> Response:
    query = parse(SummaryQuery, request.query_params.dict())
    return Response(_whole(request, reading.find(request.user, id), summary=query["summary"]))


@api_view(["POST"])
def cancel(request: Request, id: UUID) -> Response:
    steering.cancel(cast(User, request.user), found := reading.find(request.user, id))
    return Response(_whole(request, found))


@api_view(["POST"])
def resume(request: Request, id: UUID) -> Response:
    steering.resume(cast(User, request.user), found := reading.find(request.user, id))
    return Response(_whole(request, found))


def _whole(request: Request, found: Evaluation, *, summary: bool = True) -> dict[str, Any]:
    figures = results.summarise(found) if summary else None
    return {
        **EvaluationSerializer(found, context={"request": request}).data,
        "jobs": reading.job_ids(request.user, found),
        "warnings": reading.caveats(found, figures),
        "summary": msgspec.to_builtins(figures),
    }


def _benchmark(user: User, wanted: NewEvaluation) -> Benchmark:
    if wanted.benchmark is None:
        if wanted.environment is None:
            hint = "Give `environment` or `benchmark`."
            raise HubError(422, "invalid", "It does not say what to evaluate on.", hint)
        return benchmarks.choose(release_of(user, wanted.environment), wanted)
    if benchmarks.is_id(wanted.benchmark):
        found = benchmarks.find(user, wanted.benchmark)
    elif wanted.environment is not None:
        found = benchmarks.find_named(release_of(user, wanted.environment), wanted.benchmark)
    else:
        detail = f"No benchmark has the id {wanted.benchmark[:100]!r}."
        raise HubError(
            404, "unknown_benchmark", detail, "If it is a name, give the environment too."
        )
    usual = Choices()
    if given := [n for n in usual.__struct_fields__ if getattr(wanted, n) != getattr(usual, n)]:
        detail = f"A benchmark is frozen, so `{given[0]}` cannot go with `benchmark`."
        raise HubError(422, "invalid", detail, "Leave one of them out.")
    if wanted.environment is not None:
        reference = Reference.parse(wanted.environment, user.username)
        named = lookup.find_release(user, reference)
        is_other = named.environment_id != found.release.environment_id
        if is_other or (reference.version and named.id != found.release_id):
            detail = f"That benchmark is of {found.release}, and not of {reference}."
            raise HubError(422, "invalid", detail, "Leave `environment` out.")
    return found
