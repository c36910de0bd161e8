import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import environments.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("environments", "0007_gate"),
        ("jobs", "0003_shares"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dossier",
            fields=[
                (
                    "release",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="environments.release",
                    ),
                ),
                ("standing_data", environments.fields.JSONTextField()),
            ],
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("follows_publish", models.BooleanField(default=False)),
                ("scope_data", environments.fields.JSONTextField()),
                ("report_data", environments.fields.JSONTextField(null=True)),
                ("depth", models.CharField(max_length=8)),
                ("counts", environments.fields.JSONTextField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="audit",
                        to="jobs.job",
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="audits",
                        to="environments.release",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("check_name", models.CharField(max_length=40)),
                ("variant", models.CharField(max_length=200)),
                ("severity", models.CharField(max_length=8)),
                ("reason", models.CharField(max_length=500)),
                ("accepted_at", models.DateTimeField(auto_now_add=True)),
                (
                    "accepted_by",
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="acceptances",
                        to="environments.release",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("release"),
                        models.F("check_name"),
                        models.F("variant"),
                        name="one_acceptance",
                    )
                ],
            },
        ),
    ]
