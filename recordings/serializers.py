from typing import Any

from rest_framework import serializers

from accounts import paging
from accounts.parsing import Number, Strict
from episodes.models import Status
from recordings.models import Recording


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, required=False, **options)


class FixedSampling(Strict):
    temperature = Number(min_value=0, max_value=100, required=False)
    top_p = Number(min_value=1e-6, max_value=1, required=False)
    top_k = serializers.IntegerField(min_value=0, max_value=2**31, required=False)
    seed = serializers.IntegerField(min_value=0, max_value=2**62, required=False)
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
    limit = serializers.IntegerField(min_value=1, default=paging.LARGEST_PAGE)


class ExportQuery(Strict):
    """From `environment` on, the filters are those of episodes, and ask for one."""

    recording = serializers.UUIDField(required=False)
    episode = serializers.UUIDField(required=False)
    group = serializers.UUIDField(required=False)
    evaluation = serializers.UUIDField(required=False)
    model = _name(help_text="The registered model that sampled: `name` or `owner/name`.")

    environment = _name(help_text="`owner/name` or `owner/name@version`.")
    version = _name()
    variant = _name(trim_whitespace=False)
    split = _name(trim_whitespace=False)
    index = serializers.IntegerField(min_value=0, max_value=2**63 - 1, required=False)
    status = serializers.ChoiceField(Status.values, required=False)
    reward_min = Number(required=False)
    reward_max = Number(required=False)
    player = _name()
    custom = serializers.ChoiceField(["true", "false"], required=False)

    include_held_out = serializers.BooleanField(default=False)
    include_quarantined = serializers.BooleanField(default=False)
    include_pending = serializers.BooleanField(default=False)
    receipt = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """An unset variable in a script must not widen an export to everything."""
        if empty := sorted(name for name, value in self.initial_data.items() if value == ""):
            raise serializers.ValidationError({empty[0]: "It is empty."})
        return attrs


class RecordingSerializer(serializers.ModelSerializer[Recording]):
    model = serializers.StringRelatedField[Any]()
    episode = serializers.UUIDField(source="episode_id", allow_null=True)
    status = serializers.ChoiceField(Recording.Status.values)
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
            *("id", "model", "episode", "status", "history", "sampling"),
            *("tokenizer", "tokenizer_sha256", "template_sha256"),
            *("calls", "forks", "stored_tokens", "sampled_tokens", "faults", "last_fault"),
            *("created_by", "created_at", "expired_at"),
        ]


class OpenedRecording(RecordingSerializer):
    base_url = serializers.URLField(help_text="For an OpenAI or an Anthropic client.")
    api_key = serializers.CharField(help_text="It is shown once, and opens only this recording.")

    class Meta(RecordingSerializer.Meta):
        fields = [*RecordingSerializer.Meta.fields, "base_url", "api_key"]
