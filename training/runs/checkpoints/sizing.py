"""How much storage a run's checkpoints will take, from the base model's config.json alone."""

import math

from django.conf import settings
from django.template.defaultfilters import filesizeformat

from accounts import quotas
from environments.uploads import storage
from inference.shapes import Json
from rollyard import HubError
from training.plans import Plan
from training.runs.models import Run

# A trained weight is stored in float32, with AdamW's two moments.
BYTES_A_WEIGHT = 3 * 4


def require_room(run: Run, config: Json) -> None:
    """Or the run would fail at a checkpoint, hours after it began."""
    each, count = least_bytes(config, run.plan.lora_rank), most_at_once(run.plan)
    room = max(0, quotas.storage_bytes(run.owner) - storage.used_bytes(run.owner))
    if each * count > room:
        detail = (
            f"A checkpoint takes {filesizeformat(each)} or more, the run needs room for {count:,} "
            f"at once, and {run.owner} has {filesizeformat(room)} of its storage quota left."
        )
        hint = (
            "Train a smaller adapter, raise `checkpoint_every`, delete old runs, "
            "or ask the hub's operator for a larger quota."
        )
        raise HubError(413, "storage_quota", detail, hint)


def most_at_once(plan: Plan) -> int:
    """The oldest goes only once the next has arrived."""
    earlier, periods = plan.steps - 1, (plan.checkpoint_every, plan.evaluate_every)
    stored = 1 + sum(earlier // period for period in periods) - earlier // math.lcm(*periods)
    return min(stored, settings.CHECKPOINTS_KEPT + 1) if settings.CHECKPOINTS_KEPT else stored


def least_bytes(config: Json, lora_rank: int) -> int:
    """Of one checkpoint. What the config does not state plainly, such as experts, counts as 0."""
    config = text if isinstance(text := config.get("text_config"), dict) else config
    layers, matrices = _size(config, "num_hidden_layers"), _matrices(config)
    if lora_rank:
        return BYTES_A_WEIGHT * layers * lora_rank * sum(map(sum, matrices))
    embeddings = _size(config, "vocab_size") * _size(config, "hidden_size")
    return BYTES_A_WEIGHT * (embeddings + layers * sum(map(math.prod, matrices)))


def _matrices(config: Json) -> list[tuple[int, int]]:
    """The shapes of one layer's projections."""
    width, heads = _size(config, "hidden_size"), _size(config, "num_attention_heads")
    if not (width and heads):
        return []
    head = _size(config, "head_dim") or width // heads
    shared = _size(config, "num_key_value_heads") or heads
    attention = [(width, head * heads), (width, head * shared)] * 2
    if any(_size(config, name) for name in config if name.endswith("experts")):
        return attention
    is_gated = config.get("hidden_act") == "silu"
    return attention + [(width, _size(config, "intermediate_size"))] * (3 if is_gated else 2)


def _size(config: Json, name: str) -> int:
    value = config.get(name)
    return value if isinstance(value, int) and 0 < value < 2**31 else 0
