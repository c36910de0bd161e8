"""What the pages and the routes of quarantine take, read in the same way for both."""

from rest_framework import serializers

from accounts.parsing import Strict
from episodes.models import Review
from episodes.quarantine import queue, tallies
from episodes.quarantine.flags import LONGEST_REASON
from episodes.quarantine.reviews import QUESTIONS

LONGEST_NOTE = 4000


class Flagging(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=LONGEST_REASON)


class Unflagging(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=LONGEST_REASON, default="", allow_blank=True)


class SplitName(serializers.Serializer[None]):
    variant = serializers.CharField(default=None, allow_null=True, trim_whitespace=False)
    split = serializers.CharField(default=None, allow_null=True, trim_whitespace=False)


class TaskName(SplitName):
    index = serializers.IntegerField(min_value=0)


class TaskFlagging(Flagging, TaskName):
    pass


class TaskUnflagging(Unflagging, TaskName):
    pass


def _answer(question: str) -> serializers.BooleanField:
    return serializers.BooleanField(default=None, allow_null=True, help_text=QUESTIONS[question])


class NewReview(Strict):
    blame = serializers.ChoiceField(Review.Blame.values, help_text="Which was at fault.")
    fresh_observation = _answer("fresh_observation")
    reward_follows_goal = _answer("reward_follows_goal")
    clean_start = _answer("clean_start")
    like_production = _answer("like_production")
    note = serializers.CharField(max_length=LONGEST_NOTE, default="", allow_blank=True)
    flag_task = serializers.BooleanField(default=False, help_text="Quarantine its task too.")


def _answered() -> serializers.ChoiceField:
    return serializers.ChoiceField(list(tallies.ANSWERS), required=False)


class ReviewQuery(serializers.Serializer[None]):
    blame = serializers.ChoiceField(Review.Blame.values, required=False)
    outcome = serializers.ChoiceField(queue.OUTCOMES, required=False)
    fresh_observation = _answered()
    reward_follows_goal = _answered()
    clean_start = _answered()
    like_production = _answered()


class QueueQuery(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, max_value=100, default=20)
