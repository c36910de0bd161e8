from typing import Any

from rest_framework import serializers

from accounts.names import LONGEST
from accounts.parsing import Number, Strict
from inference.models import Model

LONGEST_PROMPT = 10_000


def _text(longest: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(
        max_length=longest, required=False, allow_blank=True, help_text=help_text
    )


def _price() -> Number:
    about = "In dollars for a million tokens."
    return Number(min_value=0, max_value=10**6, required=False, allow_null=True, help_text=about)


class ModelChange(Strict):
    url = serializers.CharField(max_length=500, required=False, help_text="It ends in `/v1`.")
    served_as = _text(200, "The endpoint's own id for the model. By default, its name.")
    api = serializers.ChoiceField(Model.Api.values, required=False)
    tokenizer = _text(200, "A Hugging Face id, for the `tokens` API.")
    key = _text(4096, "Stored encrypted, and never shown.")
    family = _text(LONGEST, "By default, a guess from `served_as`.")
    input_price = _price()
    output_price = _price()
    concurrency = serializers.IntegerField(min_value=1, max_value=4096, required=False)
    timeout = Number(min_value=0.1, max_value=7200, required=False, help_text="Seconds a try.")
    retries = serializers.IntegerField(min_value=0, max_value=20, required=False)

    def validate_key(self, key: str) -> str:
        if not (key.isascii() and key.isprintable()):
            raise serializers.ValidationError("A key is one line of ASCII.")
        return key

    def validate_family(self, family: str) -> str:
        return family.lower()[:LONGEST]


class NewModel(ModelChange):
    name = serializers.CharField(max_length=2 * LONGEST + 1, help_text="`name` or `owner/name`.")
    url = serializers.CharField(max_length=500, help_text="It ends in `/v1`.")


class NewCheck(serializers.Serializer[Any]):
    prompt = _text(LONGEST_PROMPT, "By default, it is asked to say hello.")


class ModelSerializer(serializers.ModelSerializer[Model]):
    name = serializers.CharField(source="__str__")
    has_key = serializers.BooleanField()
    created_by = serializers.StringRelatedField[Any]()

    class Meta:
        model = Model
        fields = [
            *("name", "url", "served_as", "api", "tokenizer", "has_key", "family"),
            *("input_price", "output_price", "concurrency", "timeout", "retries"),
            *("created_by", "created_at"),
        ]
