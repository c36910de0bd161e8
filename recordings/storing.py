"""Between a recording's tree and its rows."""

from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from recordings import marks
from recordings.models import Call, Recording
from recordings.tree import ID, LOGPROB, Fork, Node, Sample, Sent, Shown, Tree
from rollyard import HubError


class Expired(HubError):
    def __init__(self, recording: Recording) -> None:
        detail = f"The tokens of {recording} have expired, and the hub has removed them."
        hint = "Its summary stands. The hub's operator sets how long tokens are kept."
        super().__init__(410, "recording_expired", detail, hint)


def load(recording: Recording) -> Tree:
    """All of its calls or none. It is marked before any goes, so the mark is read last."""
    catch_up(tree := Tree(), recording.id)
    if not Recording.objects.filter(id=recording.id, expired_at=None).exists():
        raise Expired(recording)
    return tree


def catch_up(tree: Tree, recording: UUID) -> None:
    """Add the calls that were stored since, by whichever gateway."""
    missed = Call.objects.filter(recording=recording, number__gte=len(tree.nodes))
    for call in missed.order_by("number"):
        tree.add(_as_node(call, tree))


@transaction.atomic
def append(recording: UUID, node: Node) -> bool:
    """False if another call has taken its number, or the recording takes no more."""
    is_next = Recording.objects.filter(
        id=recording, call_count=node.number, closed_at=None, expired_at=None
    ).update(
        call_count=node.number + 1,
        fork_count=F("fork_count") + int(node.fork is not None),
        stored_tokens=F("stored_tokens") + len(node.added) + len(node.sample.ids),
        sampled_tokens=F("sampled_tokens") + len(node.sample.ids),
        used_at=timezone.now(),
    )
    if is_next:
        _as_row(recording, node).save(force_insert=True)
    return bool(is_next)


def note_fault(recording: UUID, detail: str) -> None:
    Recording.objects.filter(id=recording).update(
        fault_count=F("fault_count") + 1, last_fault=detail
    )


def _as_row(recording: UUID, node: Node) -> Call:
    return Call(
        recording_id=recording,
        number=node.number,
        parent=node.parent.number if node.parent else None,
        marks=marks.pack(node.marks),
        setting=node.setting,
        is_whole=node.is_whole,
        fork=node.fork.reason if node.fork else "",
        fork_detail=node.fork.detail if node.fork else "",
        base=node.base.number if node.base else None,
        kept=node.kept,
        added=node.added.tobytes(),
        shown=node.shown or None,
        sent_kept=node.sent.kept if node.sent else 0,
        sent_added=node.sent.added.tobytes() if node.sent else None,
        sampled=node.sample.ids.tobytes(),
        logprobs=node.sample.logprobs.tobytes(),
        routing=node.sample.routing,
        sampling=node.sample.sampling,
        weight_versions=node.sample.weight_versions,
        finish_reason=node.sample.finish_reason,
    )


def _as_node(call: Call, tree: Tree) -> Node:
    sent = call.sent_added
    return Node(
        number=call.number,
        parent=None if call.parent is None else tree.nodes[call.parent],
        marks=marks.unpack(bytes(call.marks)),
        setting=call.setting,
        is_whole=call.is_whole,
        fork=Fork(call.fork, call.fork_detail) if call.fork else None,
        base=None if call.base is None else tree.nodes[call.base],
        kept=call.kept,
        added=np.frombuffer(call.added, ID),
        shown=tuple(Shown(*image) for image in call.shown or ()),
        sent=None if sent is None else Sent(call.sent_kept, np.frombuffer(sent, ID)),
        sample=Sample(
            ids=np.frombuffer(call.sampled, ID),
            logprobs=np.frombuffer(call.logprobs, LOGPROB),
            sampling=call.sampling,
            weight_versions=[(start, version) for start, version in call.weight_versions],
            finish_reason=call.finish_reason,
            routing=None if call.routing is None else bytes(call.routing),
        ),
    )
