import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import accounts.names
import environments.fields
import environments.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Build",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("python", models.CharField(max_length=100)),
                ("lock", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(max_length=64, validators=[accounts.names.validate_name]),
                ),
                ("private", models.BooleanField(default=False)),
                ("episodes_public_since", models.DateTimeField(null=True)),
                ("has_been_ready", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="environments",
                        to="accounts.owner",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("version", models.CharField(max_length=64)),
                ("canonical_version", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("digest", models.CharField(max_length=64)),
                ("size", models.PositiveBigIntegerField()),
                ("archive", models.FileField(max_length=200, upload_to="")),
                ("archive_size", models.PositiveBigIntegerField(default=0)),
                ("manifest_data", environments.fields.JSONTextField()),
                ("readme", models.TextField(blank=True)),
                ("format", models.CharField(max_length=32)),
                ("task_type", models.CharField(max_length=32)),
                ("tags", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("salt", models.CharField(default=environments.models.new_salt, max_length=32)),
                ("yanked_at", models.DateTimeField(null=True)),
                ("yank_reason", models.CharField(blank=True, max_length=500)),
                ("quarantined", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("building", "Building"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("library", "Library"),
                        ],
                        default="building",
                        max_length=16,
                    ),
                ),
                ("variants_data", environments.fields.JSONTextField(default=list)),
                ("task_file_size", models.PositiveBigIntegerField(default=0)),
                ("task_file", models.FileField(blank=True, max_length=200, upload_to="")),
                ("unforkable", models.TextField(blank=True)),
                (
                    "build",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to="environments.build",
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to="environments.environment",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="release",
                        to="jobs.job",
                    ),
                ),
                (
                    "published_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddField(
            model_name="environment",
            name="latest",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="environments.release",
            ),
        ),
        migrations.CreateModel(
            name="Distribution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("filename", models.CharField(db_index=True, max_length=255)),
                ("tags", models.CharField(max_length=1000)),
                ("sha256", models.CharField(max_length=64)),
                ("size", models.PositiveBigIntegerField()),
                ("file", models.FileField(max_length=200, upload_to="")),
                ("requires_python", models.CharField(blank=True, max_length=200)),
                ("metadata", models.BinaryField(default=b"")),
                ("metadata_sha256", models.CharField(blank=True, max_length=64)),
                ("has_manifest", models.BooleanField(default=False)),
                ("entry_sha256", models.CharField(blank=True, max_length=64)),
                ("warnings", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="distributions",
                        to="environments.release",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("ciphertext", models.TextField()),
                ("set_at", models.DateTimeField(auto_now=True)),
                (
                    "environment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="secrets",
                        to="environments.environment",
                    ),
                ),
                (
                    "set_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(
                models.F("environment"), models.F("canonical_version"), name="one_release_a_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="environment",
            constraint=models.UniqueConstraint(
                models.F("owner"), models.F("name"), name="one_name_per_owner"
            ),
        ),
        migrations.AddConstraint(
            model_name="distribution",
            constraint=models.UniqueConstraint(
                models.F("release"), models.F("filename"), name="one_file_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="distribution",
            constraint=models.UniqueConstraint(
                models.F("release"), models.F("tags"), name="one_file_a_platform"
            ),
        ),
        migrations.AddConstraint(
            model_name="secret",
            constraint=models.UniqueConstraint(
                models.F("environment"), models.F("name"), name="one_secret_a_name"
            ),
        ),
    ]
