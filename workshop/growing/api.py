from typing import cast

from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.decoding import what_it_takes
from accounts.models import User
from accounts.parsing import cleaned
from rollyard import HubError
from workshop.api import shown
from workshop.forms import GrowthForm


@api_view(["POST"])
@parser_classes([MultiPartParser, FormParser])
def start(request: Request) -> Response:
    form = GrowthForm(request.data, request.FILES)
    if unknown := [name for name in request.data if name not in form.fields]:
        hint = what_it_takes({name: field.required for name, field in form.fields.items()})
        raise HubError(422, "invalid", f"There is no field {unknown[0][:100]!r}.", hint)
    if "facts" in request.POST:
        raise HubError(422, "invalid", "`facts` is not a file.", "Send it with a file name.")
    cleaned(form)
    return shown(form.start(cast(User, request.user)), 201)
