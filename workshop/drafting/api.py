from typing import cast

from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from accounts.parsing import read
from workshop.api import shown
from workshop.drafting import starting
from workshop.drafting.requests import NewDraft


@api_view(["POST"])
def start(request: Request) -> Response:
    wanted = read(request, NewDraft)
    return shown(starting.start(cast(User, request.user), wanted), 201)
