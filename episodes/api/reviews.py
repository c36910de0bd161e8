from typing import cast
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access, paging
from accounts.models import Role, User
from accounts.parsing import parse
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from episodes.exports import records
from episodes.models import Episode, Review
from episodes.quarantine import queue, requests, reviews, tallies
from episodes.showing import trajectories


class ReviewSerializer(serializers.Serializer[Review]):
    episode = serializers.UUIDField(source="episode_id")
    blame = serializers.ChoiceField(Review.Blame.values)
    fresh_observation = serializers.BooleanField(allow_null=True)
    reward_follows_goal = serializers.BooleanField(allow_null=True)
    clean_start = serializers.BooleanField(allow_null=True)
    like_production = serializers.BooleanField(allow_null=True)
    note = serializers.CharField(allow_blank=True)
    flag_task = serializers.SerializerMethodField(help_text="Whether it holds its task's flag.")
    reviewer = serializers.CharField()
    reviewed_at = serializers.DateTimeField()

    def get_flag_task(self, review: Review) -> bool:
        return review.task_flag_id is not None


class ReviewList(generics.ListAPIView[Review]):
    serializer_class = ReviewSerializer
    ordering = "-reviewed_at"

    def get_queryset(self) -> QuerySet[Review]:
        release = _writable(self.request, **self.kwargs)
        return tallies.behind(release, **parse(requests.ReviewQuery, self.request.query_params))


@api_view(["PUT", "DELETE"])
def review(request: Request, id: UUID) -> Response:
    user, episode = cast(User, request.user), trajectories.find(request.user, id)
    if request.method == "DELETE":
        reviews.undo(user, episode)
        return Response(status=204)
    saved = reviews.save(user, episode, **parse(requests.NewReview, request.data))
    return Response(ReviewSerializer(saved).data)


@api_view(["GET"])
def summary(request: Request, owner: str, name: str) -> Response:
    return Response(tallies.summary(_writable(request, owner, name)))


@api_view(["GET"])
def upcoming(request: Request, owner: str, name: str) -> Response:
    release = _writable(request, owner, name)
    limit = parse(requests.QueueQuery, request.query_params)["limit"]
    ids = queue.upcoming(cast(User, request.user), release, limit)
    found = Episode.objects.for_display().with_quarantine().select_related("player").in_bulk(ids)
    return Response(paging.page(records.summary(found[id]) for id in ids))


def _writable(request: Request, owner: str, name: str) -> Release:
    release = lookup.find_release(request.user, Reference.parse(f"{owner}/{name}"))
    access.require_role(request.user, release.environment.owner, Role.WRITER)
    return release
