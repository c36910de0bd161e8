from typing import cast

from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import access, activity, addresses, invitations, memberships, owners
from accounts.api import serializers
from accounts.models import Event, Invitation, Membership, Role, User
from accounts.parsing import parse


class OrganisationList(generics.ListAPIView[Membership]):
    serializer_class = serializers.OwnerSerializer

    def get_queryset(self) -> QuerySet[Membership]:
        user = cast(User, self.request.user)
        return memberships.of_user(user).exclude(owner=user.owner)

    def post(self, request: Request) -> Response:
        name = parse(serializers.NewOrganisation, request.data)["name"]
        made = owners.found_organisation(cast(User, request.user), name)
        return Response(self.get_serializer(made.memberships.get()).data, 201)


class MemberList(generics.ListAPIView[Membership]):
    serializer_class = serializers.MemberSerializer

    def get_queryset(self) -> QuerySet[Membership]:
        return memberships.of_owner(owners.find(self.request.user, self.kwargs["owner"]))


class Member(APIView):
    def put(self, request: Request, owner: str, name: str) -> Response:
        user, found = cast(User, request.user), owners.find(request.user, owner)
        access.require_role(user, found, Role.OWNER)
        member = memberships.set_role(user, found, name, **parse(serializers.NewRole, request.data))
        return Response(serializers.MemberSerializer(member).data)

    def delete(self, request: Request, owner: str, name: str) -> Response:
        memberships.remove(cast(User, request.user), owners.find(request.user, owner), name)
        return Response(status=204)


class InvitationList(generics.ListAPIView[Invitation]):
    serializer_class = serializers.InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        user = cast(User, self.request.user)
        return invitations.pending(user, owners.find(user, self.kwargs["owner"]))

    def post(self, request: Request, owner: str) -> Response:
        user, found = cast(User, request.user), owners.find(request.user, owner)
        invitations.require_right(user, found)
        made, path = invitations.make(user, found, **parse(serializers.NewInvitation, request.data))
        facts = {**self.get_serializer(made).data, "link": addresses.hub_url(request) + path}
        return Response(facts, 201, headers={"Cache-Control": "no-store"})


@api_view(["DELETE"])
def revoke_invitation(request: Request, owner: str, id: int) -> Response:
    invitations.revoke(cast(User, request.user), owners.find(request.user, owner), id)
    return Response(status=204)


class ActivityLog(generics.ListAPIView[Event]):
    serializer_class = serializers.EventSerializer

    def get_queryset(self) -> QuerySet[Event]:
        user = self.request.user
        return activity.log(user, owners.find(user, self.kwargs["owner"]))
