from typing import Any

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.permissions import AllowAny

from accounts.parsing import parse
from environments import lookup
from environments.lookup import Reference
from episodes.models import RubricChange
from episodes.rewards import rubrics


class RubricQuery(serializers.Serializer[None]):
    variant = serializers.CharField(required=False, trim_whitespace=False)
    split = serializers.CharField(required=False, trim_whitespace=False)
    index = serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1)


class RubricChangeSerializer(serializers.ModelSerializer[RubricChange]):
    rubrics = serializers.ReadOnlyField()

    class Meta:
        model = RubricChange
        fields = (
            *("version", "variant", "split", "index", "part"),
            *("group", "rubrics", "reasoning", "created_at"),
        )


class RubricChangeList(generics.ListAPIView[RubricChange]):
    serializer_class = RubricChangeSerializer
    permission_classes: Any = [AllowAny]

    def get_queryset(self) -> QuerySet[RubricChange]:
        actor, named = self.request.user, Reference.parse("{owner}/{name}".format(**self.kwargs))
        changes = rubrics.history(actor, lookup.find_release(actor, named))
        return changes.filter(**parse(RubricQuery, self.request.query_params))
