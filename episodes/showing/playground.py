"""What the playground needs from the hub. Its script plays through the REST door, as agents do."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from accounts import tokens
from accounts.models import Scope, User
from environments.variants import Tool, Tools
from rollyard import _schemas

TOKEN_NAME = "Playground"
TOKEN_LIFETIME = timedelta(minutes=10)
# Over all tools. Those that come after it is spent take JSON.
MOST_FIELDS = 1000


class ToolForm(NamedTuple):
    tool: Tool
    fields: list[_schemas.Field] | None


def issue_token(user: User) -> str:
    expired = user.tokens.filter(internal=True, name=TOKEN_NAME, expires_at__lt=timezone.now())
    expired.delete()
    return tokens.issue(user, TOKEN_NAME, [Scope.PLAY], TOKEN_LIFETIME, internal=True)


def forms(tools: Tools) -> list[ToolForm]:
    made, left = [], MOST_FIELDS
    for tool in tools.tools:
        fields = _schemas.fields(tool.input_schema) if left > 0 else None
        left -= sum(field.size for field in fields or ())
        made.append(ToolForm(tool, fields))
    return made
