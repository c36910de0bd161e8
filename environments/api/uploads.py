from typing import cast

from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from environments import publishing
from environments.api.serializers import ReleaseSerializer


class Upload(serializers.Serializer[None]):
    file = serializers.FileField()
    name = serializers.CharField(default="", allow_blank=True)
    version = serializers.CharField(default="", allow_blank=True)
    private = serializers.BooleanField(default=False)


@api_view(["POST"])
@parser_classes([MultiPartParser])
def publish(request: Request) -> Response:
    upload = Upload(data=request.data)
    upload.is_valid(raise_exception=True)
    fields = upload.validated_data
    published = publishing.publish(cast(User, request.user), fields.pop("file"), **fields)
    return Response(ReleaseSerializer(published).data, status=201)
