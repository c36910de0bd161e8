from typing import cast

from rest_framework.decorators import api_view, parser_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from episodes.doors.http import decode
from training.curriculum.api import Unread
from workshop.api import shown
from workshop.drafting import starting
from workshop.drafting.requests import NewDraft


@api_view(["POST"])
@parser_classes([Unread])
def start(request: Request) -> Response:
    wanted = decode(request.read() or b"{}", NewDraft)
    return shown(starting.start(cast(User, request.user), wanted), 201)
