"""What an owner or an environment may be called."""

import re

from django.core.exceptions import ValidationError

LONGEST = 64
_NAME = re.compile(r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?")

# First segments of the hub's own addresses. Every other path is ORS's: /OWNER/NAME/ROUTE.
RESERVED = frozenset(
    {
        *("accounts", "api", "envs", "episodes", "jobs", "publish", "static", "favicon.ico"),
        *("audits", "benchmarks", "curricula", "docs", "evaluations", "groups", "leaderboards"),
        *("mcp", "metrics", "models", "nodes", "orgs", "pypi", "recordings", "rollout"),
        *("settings", "training", "v1", "workshop"),
    }
)


def normalise(name: str) -> str:
    """Spell a name as Python's packaging does, so that `My_Env` and `my-env` are one."""
    return re.sub(r"[-_.\s]+", "-", name.strip()).lower()


def validate_name(name: str) -> None:
    if len(name) > LONGEST or not _NAME.fullmatch(name) or name != normalise(name):
        raise ValidationError(
            f"{name[:100]!r} is not a valid name. Use up to {LONGEST} lower-case ASCII letters and "
            "digits, with single hyphens between them."
        )


def validate_owner_name(name: str) -> None:
    validate_name(name)
    if name in RESERVED:
        raise ValidationError(f"{name!r} is reserved for the hub's own pages.")
