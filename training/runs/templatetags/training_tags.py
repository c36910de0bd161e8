from django import template

from accounts.models import Actor
from evaluations.models import Evaluation
from training.runs.models import HeldOut, Run

register = template.Library()


@register.simple_tag
def held_out_of(actor: Actor, evaluation: Evaluation) -> HeldOut | None:
    """If a run that the reader sees started it."""
    visible = HeldOut.objects.filter(run__in=Run.objects.visible_to(actor))
    return visible.filter(evaluation=evaluation).select_related("run").first()
