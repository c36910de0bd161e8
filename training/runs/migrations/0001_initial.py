import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import environments.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0004_device_quota"),
        ("curriculum", "0001_initial"),
        ("environments", "0007_gate"),
        ("evaluations", "0006_record"),
        ("inference", "0002_shares"),
        ("jobs", "0005_places"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Placement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rank", models.PositiveSmallIntegerField()),
                ("attempt", models.PositiveIntegerField()),
                ("node", models.CharField(max_length=63)),
                ("address", models.CharField(max_length=300)),
                ("port", models.PositiveIntegerField(null=True)),
                ("kind", models.CharField(max_length=3)),
                ("size", models.PositiveSmallIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="placements",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("device", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("number", models.CharField(max_length=100)),
                (
                    "placement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="training.placement",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=100)),
                ("base", models.CharField(max_length=200)),
                ("revision", models.CharField(blank=True, max_length=64)),
                ("settings", models.JSONField()),
                ("gpus", models.PositiveSmallIntegerField(default=0)),
                ("processes", models.PositiveSmallIntegerField(default=1)),
                ("nodes", models.PositiveSmallIntegerField(default=1)),
                ("priority", models.SmallIntegerField(default=0)),
                ("urgent", models.BooleanField(default=False)),
                ("start_at", models.DateTimeField(null=True)),
                ("wait_reason", models.TextField(blank=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "curriculum",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="training_run",
                        to="curriculum.curriculum",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="training_run",
                        to="jobs.job",
                    ),
                ),
                (
                    "model",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="training_run",
                        to="inference.model",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="training_runs",
                        to="accounts.owner",
                    ),
                ),
                (
                    "paused_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("releases", models.ManyToManyField(related_name="+", to="environments.release")),
            ],
        ),
        migrations.AddField(
            model_name="placement",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="placements",
                to="training.run",
            ),
        ),
        migrations.CreateModel(
            name="HeldOut",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("steps", models.PositiveIntegerField()),
                (
                    "evaluation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="evaluations.evaluation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="held_out",
                        to="training.run",
                    ),
                ),
            ],
            options={
                "ordering": ["steps"],
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("steps", models.PositiveIntegerField()),
                ("files", models.JSONField()),
                ("size", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checkpoints",
                        to="training.run",
                    ),
                ),
            ],
            options={
                "ordering": ["steps"],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("scopes", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=100)),
                ("cron", models.CharField(max_length=200)),
                ("timezone", models.CharField(max_length=64)),
                ("request", environments.fields.JSONTextField()),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                ("fired_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="training_schedules",
                        to="accounts.owner",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="schedule",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="training.schedule",
            ),
        ),
        migrations.CreateModel(
            name="Update",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("step", models.PositiveIntegerField()),
                ("groups", models.JSONField()),
                ("metrics", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="training.run",
                    ),
                ),
            ],
            options={
                "ordering": ["step"],
            },
        ),
        migrations.AddConstraint(
            model_name="placement",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("run", "rank"),
                name="one_place_a_rank",
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(
                models.F("run"), models.F("steps"), name="one_checkpoint_a_step"
            ),
        ),
        migrations.AddConstraint(
            model_name="update",
            constraint=models.UniqueConstraint(
                models.F("run"), models.F("step"), name="one_update_a_step"
            ),
        ),
    ]
