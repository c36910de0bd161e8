from typing import cast

import msgspec
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from episodes.doors.http import decode
from workshop.api import shown
from workshop.drafting import starting
from workshop.drafting.requests import NewDraft


@api_view(["POST"])
def start(request: Request) -> Response:
    wanted = decode(msgspec.json.encode(request.data), NewDraft)
    return shown(starting.start(cast(User, request.user), wanted), 201)
