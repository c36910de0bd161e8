from typing import Any

from rest_framework import serializers

from inference.serializers import Number, Strict
from recordings.models import Recording


class FixedSampling(Strict):
    temperature = Number(min_value=0, max_value=100, required=False)
    top_p = Number(min_value=1e-6, max_value=1, required=False)
    top_k = serializers.IntegerField(min_value=0, max_value=2**31, required=False)
    max_tokens = serializers.IntegerField(
        min_value=1, max_value=2**31, required=False, help_text="A ceiling for each call."
    )


class NewRecording(Strict):
    model = serializers.CharField(max_length=300, help_text="`name` or `owner/name`.")
    episode = serializers.UUIDField(
        required=False, allow_null=True, help_text="A running one of yours, for its reward."
    )
    history = serializers.ChoiceField(
        Recording.History.values,
        required=False,
        help_text="Whether earlier turns are the `sampled` ids, or what the `template` renders.",
    )
    sampling = FixedSampling(required=False, help_text="It holds whatever the agent asks for.")


class RecordingQuery(serializers.Serializer[Any]):
    episode = serializers.UUIDField(required=False)
    group = serializers.UUIDField(required=False, source="episode__group")


class SequenceQuery(serializers.Serializer[Any]):
    start = serializers.IntegerField(min_value=0, default=0, help_text="The first to give.")


class RecordingSerializer(serializers.ModelSerializer[Recording]):
    model = serializers.StringRelatedField[Any]()
    episode = serializers.UUIDField(source="episode_id", allow_null=True)
    is_open = serializers.BooleanField()
    sampling = serializers.DictField(help_text="What holds whatever the agent asks for.")
    tokenizer = serializers.StringRelatedField[Any]()
    tokenizer_sha256 = serializers.CharField(source="tokenizer.sha256")
    template_sha256 = serializers.CharField(source="tokenizer.template_sha256")
    calls = serializers.IntegerField(source="call_count")
    forks = serializers.IntegerField(source="fork_count")
    faults = serializers.IntegerField(source="fault_count")
    created_by = serializers.StringRelatedField[Any]()

    class Meta:
        model = Recording
        fields = [
            *("id", "model", "episode", "is_open", "history", "sampling"),
            *("tokenizer", "tokenizer_sha256", "template_sha256"),
            *("calls", "forks", "stored_tokens", "sampled_tokens", "faults", "last_fault"),
            *("created_by", "created_at", "expired_at"),
        ]


class OpenedRecording(RecordingSerializer):
    base_url = serializers.URLField(help_text="For an OpenAI or an Anthropic client.")
    api_key = serializers.CharField(help_text="It is shown once, and opens only this recording.")

    class Meta(RecordingSerializer.Meta):
        fields = [*RecordingSerializer.Meta.fields, "base_url", "api_key"]
