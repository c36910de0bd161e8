from typing import Any, cast
from uuid import UUID

from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access
from accounts.models import Role, User
from accounts.parsing import parse
from environments import flagged, lookup
from environments.browsing import listings
from environments.lookup import Reference
from environments.models import Release, TaskFlag
from episodes.api.reviews import ReviewSerializer
from episodes.models import EpisodeFlag
from episodes.quarantine import flags, requests, reviews
from episodes.quarantine.flags import Task
from episodes.shapes import Json
from episodes.showing import trajectories


class FlagSerializer(serializers.Serializer[Any]):
    check = serializers.SerializerMethodField(help_text="Null where a person set it.")
    flagged_by = serializers.CharField(allow_null=True)
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()

    def get_check(self, flag: EpisodeFlag | TaskFlag) -> str | None:
        return flag.check_name or None


@api_view(["GET"])
def quarantine(request: Request, id: UUID) -> Response:
    return Response(_of_episode(request, id))


@api_view(["POST"])
def flag_episode(request: Request, id: UUID) -> Response:
    episode = trajectories.find(request.user, id)
    flags.flag(cast(User, request.user), episode, **parse(requests.Flagging, request.data))
    return Response(_of_episode(request, id))


@api_view(["POST"])
def unflag_episode(request: Request, id: UUID) -> Response:
    episode = trajectories.find(request.user, id)
    flags.unflag(cast(User, request.user), episode, **parse(requests.Unflagging, request.data))
    return Response(_of_episode(request, id))


@api_view(["GET"])
@permission_classes([AllowAny])
def flagged_tasks(request: Request, owner: str, name: str) -> Response:
    release, query = _release(request, owner, name), parse(requests.SplitName, request.query_params)
    variant = lookup.find_variant(release, query["variant"])
    split = listings.find_split(release, variant, query["split"])
    indexes = flagged.indexes(release, variant.name, split.name)
    place = {"version": release.version, "variant": variant.name, "split": split.name}
    return Response(place | {"count": split.count, "flagged": indexes})


@api_view(["GET"])
def task_flags(request: Request, owner: str, name: str) -> Response:
    release = _writable(request, owner, name)
    return Response(_of_task(Task.find(release, **parse(requests.TaskName, request.query_params))))


@api_view(["POST"])
def flag_task(request: Request, owner: str, name: str) -> Response:
    release, wanted = _writable(request, owner, name), parse(requests.TaskFlagging, request.data)
    reason, task = wanted.pop("reason"), Task.find(release, **wanted)
    flags.flag(cast(User, request.user), task, reason)
    return Response(_of_task(task))


@api_view(["POST"])
def unflag_task(request: Request, owner: str, name: str) -> Response:
    release, wanted = _writable(request, owner, name), parse(requests.TaskUnflagging, request.data)
    reason, task = wanted.pop("reason"), Task.find(release, **wanted)
    flags.unflag(cast(User, request.user), task, reason)
    return Response(_of_task(task))


def _release(request: Request, owner: str, name: str) -> Release:
    return lookup.find_ready_release(request.user, Reference.parse(f"{owner}/{name}"))


def _writable(request: Request, owner: str, name: str) -> Release:
    release = _release(request, owner, name)
    access.require_role(request.user, release.environment.owner, Role.WRITER)
    return release


def _of_episode(request: Request, id: UUID) -> Json:
    episode = trajectories.find(request.user, id)
    access.require_role(request.user, episode.release.environment.owner, Role.WRITER)
    task, review = Task.of(episode), reviews.of(episode)
    return {
        "quarantine": episode.quarantine,
        "flags": FlagSerializer(flags.on(episode), many=True).data,
        "task_flags": FlagSerializer(flags.on(task) if task else [], many=True).data,
        "review": review and ReviewSerializer(review).data,
    }


def _of_task(task: Task) -> Json:
    place = {"variant": task.variant, "split": task.split, "index": task.position}
    shown = FlagSerializer(flags.on(task), many=True).data
    return {"version": task.release.version, **place, "flags": shown}
