"""Why a call does not go on from the end of an earlier one.

The ids decide whether it forks. The reason is a reading of its messages, and changes no mask.
"""

from collections.abc import Sequence

from recordings import marks
from recordings.marks import Mark
from recordings.tree import Fork, Node, Tree

# How many of the latest calls a fork is compared with.
MOST_COMPARED = 64


def why(tree: Tree, call: Node) -> Fork:
    parent, setting, asked = call.parent, call.setting, call.conversation()[:-1]
    if parent and not tree.children(parent):
        if parent.setting != setting:
            return _other_tools(parent)
        return Fork("rewritten", f"Call {parent.number} is not rendered as it was sampled.")
    latest = tree.nodes[-MOST_COMPARED:] + tree.children(parent)[-MOST_COMPARED:]
    talks = {node: node.conversation() for node in latest}
    for node, talk in talks.items():
        if len(talk) == len(asked) + 1 and marks.shared(asked, talk) == len(asked):
            same = Fork("retry", f"It sends the messages of call {node.number} again.")
            return same if node.setting == setting else _other_tools(node)
    nearest = max(talks, key=lambda node: (*_likeness(asked, talks[node]), node.number))
    return _departure(asked, talks[nearest], nearest.number)


def _other_tools(earlier: Node) -> Fork:
    return Fork("tools", f"Its tools or template options are not those of call {earlier.number}.")


def _likeness(asked: Sequence[Mark], talk: Sequence[Mark]) -> tuple[int, int]:
    return marks.shared(asked, talk), len(_said(asked) & _said(talk))


def _departure(asked: Sequence[Mark], talk: Sequence[Mark], number: int) -> Fork:
    same = marks.shared(asked, talk)
    new, old = asked[same:], talk[same:]
    if not same and not _said(new) & _said(old):
        return Fork("subagent", "It shares no message with the calls before it.")
    stayed = any(one.said == other.said for one, other in zip(new[1:], old[1:], strict=False))
    moved_up = bool(_said(new) & _said(old[1:]))
    # The last of `old` is a reply, which the edit of the message before it does away with.
    if (moved_up and not stayed and len(new) <= len(old)) or (len(new) < len(old) - 1):
        detail = f"It has {len(asked)} messages where call {number} ended with {len(talk)}."
        return Fork("compaction", detail)
    return Fork("edit", f"Message {same} is not that of call {number}.")


def _said(conversation: Sequence[Mark]) -> set[bytes]:
    return {mark.said for mark in conversation}
