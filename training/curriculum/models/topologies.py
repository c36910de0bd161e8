from django.db import models

from environments.fields import JSONTextField
from inference.models import Model


class TopologyRecord(models.Model):
    """What a model said of one task's material. Any curriculum that would ask the same uses it."""

    model = models.ForeignKey(Model, models.CASCADE, related_name="+", db_index=False)
    # Of the request, which is not kept, since it may hold answers.
    digest = models.CharField(max_length=64)
    topology_data = JSONTextField()

    class Meta:
        constraints = [models.UniqueConstraint("model", "digest", name="one_record_a_request")]

    def __str__(self) -> str:
        return f"topology record {self.digest[:12]}"
