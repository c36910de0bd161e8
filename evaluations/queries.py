"""How the API and the pages narrow a list of evaluations or trials."""

from rest_framework import serializers

from evaluations import results
from evaluations.models import Evaluation


class EvaluationQuery(serializers.Serializer[None]):
    environment = serializers.CharField(required=False, help_text="With `@VERSION`, or without.")
    benchmark = serializers.CharField(required=False)
    model = serializers.CharField(required=False)
    status = serializers.ChoiceField(["", *Evaluation.Status.values], required=False)


class TrialQuery(serializers.Serializer[None]):
    index = serializers.IntegerField(min_value=0, max_value=2**63 - 1, required=False)
    outcome = serializers.CharField(
        required=False,
        help_text=f"One of {', '.join(results.OUTCOMES)}, or the `outcome` of a summary's cause.",
    )
