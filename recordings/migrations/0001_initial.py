import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import environments.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("episodes", "0011_health"),
        ("inference", "0002_shares"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tokenizer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("stamp", models.CharField(blank=True, max_length=64)),
                ("file", models.FileField(max_length=200, upload_to="")),
                ("sha256", models.CharField(max_length=64)),
                ("template", models.TextField()),
                ("template_sha256", models.CharField(max_length=64)),
                ("special_tokens", environments.fields.JSONTextField()),
                ("vocabulary", models.PositiveIntegerField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("source"), models.F("stamp"), name="one_copy_of_a_tokenizer"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                ("expired_at", models.DateTimeField(null=True)),
                ("cleared_at", models.DateTimeField(null=True)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key_digest", models.CharField(max_length=64)),
                (
                    "history",
                    models.CharField(
                        choices=[("sampled", "Sampled"), ("template", "Template")],
                        default="sampled",
                        max_length=8,
                    ),
                ),
                ("sampling", environments.fields.JSONTextField()),
                ("call_count", models.PositiveIntegerField(default=0)),
                ("fork_count", models.PositiveIntegerField(default=0)),
                ("stored_tokens", models.PositiveBigIntegerField(default=0)),
                ("sampled_tokens", models.PositiveBigIntegerField(default=0)),
                ("fault_count", models.PositiveIntegerField(default=0)),
                ("last_fault", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recordings",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "episode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recordings",
                        to="episodes.episode",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recordings",
                        to="inference.model",
                    ),
                ),
                (
                    "tokenizer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="recordings.tokenizer",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("cleared_at", None)),
                        fields=["expired_at", "episode", "created_at"],
                        name="recordings_to_expire",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                ("media_type", models.CharField(max_length=16)),
                ("file", models.FileField(max_length=200, upload_to="")),
                (
                    "recording",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="images",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("recording"), models.F("sha256"), name="one_copy_of_an_image"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("parent", models.PositiveIntegerField(null=True)),
                ("marks", models.BinaryField()),
                ("setting", models.CharField(max_length=16)),
                ("is_whole", models.BooleanField()),
                ("fork", models.CharField(blank=True, max_length=16)),
                ("fork_detail", models.TextField(blank=True)),
                ("base", models.PositiveIntegerField(null=True)),
                ("kept", models.PositiveIntegerField()),
                ("added", models.BinaryField()),
                ("sampled", models.BinaryField()),
                ("logprobs", models.BinaryField()),
                ("routing", models.BinaryField(null=True)),
                ("shown", environments.fields.JSONTextField(null=True)),
                ("sent_kept", models.PositiveIntegerField(default=0)),
                ("sent_added", models.BinaryField(null=True)),
                ("sampling", environments.fields.JSONTextField()),
                ("weight_versions", environments.fields.JSONTextField()),
                ("finish_reason", models.CharField(max_length=16)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "recording",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("recording"), models.F("number"), name="one_call_a_number"
                    )
                ],
            },
        ),
    ]
