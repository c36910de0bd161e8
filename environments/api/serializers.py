from typing import Any

import msgspec
from rest_framework import serializers

from environments.models import Distribution, Environment, Release


class DistributionSerializer(serializers.ModelSerializer[Distribution]):
    url = serializers.CharField(source="get_absolute_url")
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Distribution
        fields = ["filename", "url", "sha256", "size", "warnings", "created_at"]


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    environment = serializers.StringRelatedField[Environment]()
    private = serializers.BooleanField(source="environment.private")
    error = serializers.CharField(source="job.error")
    build = serializers.SlugRelatedField[Any](slug_field="digest", read_only=True, allow_null=True)
    manifest = serializers.SerializerMethodField()
    variants = serializers.JSONField(source="variants_data")
    page = serializers.CharField(source="get_absolute_url")
    distributions = DistributionSerializer(many=True)
    verdict = serializers.CharField(help_text="`clean`, `warnings`, `blocked`, or empty.")
    model_written = serializers.JSONField(source="authorship_data")

    class Meta:
        model = Release
        fields = [
            *("environment", "version", "status", "error", "job", "digest", "size", "build"),
            *("manifest", "variants", "page", "created_at", "yanked_at", "yank_reason"),
            *("private", "quarantined", "distributions", "verdict", "verdict_basis"),
            "model_written",
        ]

    def get_manifest(self, release: Release) -> Any:
        shown = release.manifest_for(self.context["request"].user)
        return release.manifest_data if shown == release.manifest else msgspec.to_builtins(shown)


class EnvironmentSerializer(serializers.ModelSerializer[Environment]):
    environment = serializers.CharField(source="__str__")
    owner = serializers.StringRelatedField[Any]()
    latest = serializers.SlugRelatedField[Release](
        slug_field="version", read_only=True, allow_null=True
    )

    class Meta:
        model = Environment
        fields = [
            *("environment", "owner", "name", "private", "latest", "requires_clean_audit"),
            "created_at",
        ]
