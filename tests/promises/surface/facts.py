"""A surface as lines of `subject: trait, trait`, and which changes to one break a program.

A trait is an offer, which has to stay. The exceptions are demands on the caller: `required`,
`pattern=`, `min=` and `max=`. Those may go or loosen, and may not arrive.
"""

import json
import re

REQUIRED = "required"


def literal(value):
    """As a trait holds it, which is with no separator inside."""
    text = json.dumps(value, separators=(",", ":"), sort_keys=True, default=str)
    return text.replace(", ", ",\\u0020")


def dumps(surface):
    lines = (f"{name}: {', '.join(sorted(surface[name]))}" for name in sorted(surface))
    return "".join(line.removesuffix(": ") + "\n" for line in lines)


def loads(text):
    lines = (line.partition(": ") for line in text.splitlines())
    return {name: set(filter(None, traits.split(", "))) for name, _, traits in lines}


def breaks(old, new):
    found = [f"{name} is gone" for name in old.keys() - new.keys()]
    for name in old.keys() & new.keys():
        lost, gained = old[name] - new[name], new[name] - old[name]
        found += [f"{name} has lost {trait}" for trait in lost if not _is_demand(trait)]
        found += [f"{name} now has {trait}" for trait in gained if _tightens(trait, old[name])]
    known = {*old, *map(_parent, old)}
    for name in new.keys() - old.keys():
        if REQUIRED in new[name] and _parent(name) in known:
            found.append(f"{name} is new and required")
    return sorted(found)


def unpinned(old, new):
    return sorted(name for name in new if new[name] != old.get(name))


def _parent(name):
    return re.sub(r"[ .][^ .]*$", "", name)


def _is_demand(trait):
    return trait == REQUIRED or trait.startswith(("pattern=", "min=", "max="))


def _tightens(trait, before):
    kind, _, limit = trait.partition("=")
    if kind not in ("min", "max"):
        return _is_demand(trait)
    sign = 1 if kind == "max" else -1
    earlier = (float(each[4:]) for each in before if each.startswith(f"{kind}="))
    return not any(sign * each <= sign * float(limit) for each in earlier)
