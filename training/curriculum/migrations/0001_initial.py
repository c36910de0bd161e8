import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import environments.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0003_notifications"),
        ("environments", "0007_gate"),
        ("episodes", "0011_health"),
        ("inference", "0002_shares"),
        ("jobs", "0004_pauses"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Curriculum",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("scopes", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("strategy", models.CharField(max_length=32)),
                ("seed", models.PositiveBigIntegerField()),
                ("batch_size", models.PositiveIntegerField()),
                ("is_hosted", models.BooleanField()),
                ("task_count", models.PositiveIntegerField()),
                ("source_count", models.PositiveIntegerField()),
                ("draft", models.FileField(blank=True, max_length=200, upload_to="")),
                ("pool", models.FileField(blank=True, max_length=200, upload_to="")),
                ("size", models.PositiveBigIntegerField()),
                ("steps", models.PositiveIntegerField(default=0)),
                ("sealed", models.PositiveIntegerField(default=0)),
                ("snapshot", models.FileField(blank=True, max_length=200, upload_to="")),
                ("snapshot_steps", models.PositiveIntegerField(default=0)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="curriculum",
                        to="jobs.job",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inference.model",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="curricula",
                        to="accounts.owner",
                    ),
                ),
                (
                    "screening_job",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "curricula",
            },
        ),
        migrations.CreateModel(
            name="AwaitedGroup",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("step", models.PositiveIntegerField()),
                ("task", models.PositiveIntegerField()),
                ("source", models.PositiveIntegerField()),
                ("asked_at", models.DateTimeField(auto_now=True)),
                (
                    "player",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "curriculum",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="awaited",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.PositiveIntegerField()),
                ("task_id", models.TextField()),
                ("reason", models.TextField()),
                ("step", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "episode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="episodes.episode",
                    ),
                ),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("curriculum"), models.F("task"), name="one_block_a_task"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("groups", models.PositiveIntegerField(default=0)),
                ("scored", models.PositiveBigIntegerField(default=0)),
                ("failed", models.PositiveBigIntegerField(default=0)),
                ("successes", models.PositiveBigIntegerField(default=0)),
                ("compared", models.PositiveIntegerField(default=0)),
                ("flat", models.PositiveIntegerField(default=0)),
                ("rewards", models.FloatField(default=0)),
                ("variances", models.FloatField(default=0)),
                ("step", models.PositiveIntegerField()),
                ("phase", models.PositiveIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("size", models.PositiveIntegerField()),
                ("environments", models.PositiveIntegerField()),
                ("covered", models.PositiveIntegerField()),
                ("paused", models.PositiveIntegerField()),
                ("left_out", models.PositiveIntegerField()),
                ("relaxed", environments.fields.JSONTextField()),
                ("tasks", environments.fields.JSONTextField()),
                ("sources", environments.fields.JSONTextField()),
                ("document_data", environments.fields.JSONTextField()),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("curriculum"), models.F("step"), name="one_batch_a_step"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Phase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("first_step", models.PositiveIntegerField(null=True)),
                ("begun_by", models.CharField(blank=True, max_length=16)),
                ("rules_data", environments.fields.JSONTextField()),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phases",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("curriculum"), models.F("position"), name="one_phase_a_place"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("groups", models.PositiveIntegerField(default=0)),
                ("scored", models.PositiveBigIntegerField(default=0)),
                ("failed", models.PositiveBigIntegerField(default=0)),
                ("successes", models.PositiveBigIntegerField(default=0)),
                ("compared", models.PositiveIntegerField(default=0)),
                ("flat", models.PositiveIntegerField(default=0)),
                ("rewards", models.FloatField(default=0)),
                ("variances", models.FloatField(default=0)),
                ("known_from", models.PositiveIntegerField()),
                ("step", models.PositiveIntegerField()),
                ("task", models.PositiveIntegerField()),
                ("source", models.PositiveIntegerField()),
                ("group", models.CharField(blank=True, max_length=200)),
                ("played_here", models.BooleanField(default=False)),
                ("given", environments.fields.JSONTextField()),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["curriculum", "known_from"], name="results_in_order"),
                    models.Index(fields=["curriculum", "source", "step"], name="results_by_source"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("curriculum"),
                        models.F("step"),
                        models.F("task"),
                        models.F("group"),
                        name="one_result_a_try",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("group", ""), _negated=True),
                        fields=("curriculum", "group"),
                        name="one_result_a_group",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Screening",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("group", models.UUIDField()),
                ("step", models.PositiveIntegerField()),
                ("task", models.PositiveIntegerField()),
                ("task_id", models.TextField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("passed", "Passed"),
                            ("blocked", "Blocked"),
                            ("abstained", "Abstained"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "curriculum",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="screenings",
                        to="curriculum.curriculum",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("outcome", "waiting")),
                        fields=["curriculum", "id"],
                        name="waiting_screenings",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("groups", models.PositiveIntegerField(default=0)),
                ("scored", models.PositiveBigIntegerField(default=0)),
                ("failed", models.PositiveBigIntegerField(default=0)),
                ("successes", models.PositiveBigIntegerField(default=0)),
                ("compared", models.PositiveIntegerField(default=0)),
                ("flat", models.PositiveIntegerField(default=0)),
                ("rewards", models.FloatField(default=0)),
                ("variances", models.FloatField(default=0)),
                ("position", models.PositiveIntegerField()),
                ("environment", models.CharField(max_length=200)),
                ("count", models.PositiveIntegerField()),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("version", models.CharField(blank=True, max_length=64)),
                ("variant", models.CharField(blank=True, max_length=200)),
                ("split", models.CharField(blank=True, max_length=200)),
                ("first", models.PositiveIntegerField(default=0)),
                ("levels", environments.fields.JSONTextField(default=dict)),
                ("picks", models.PositiveIntegerField(default=0)),
                ("last_step", models.PositiveIntegerField(null=True)),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="curriculum.curriculum",
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="environments.release",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("curriculum"), models.F("position"), name="one_source_a_place"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TopologyRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("topology_data", environments.fields.JSONTextField()),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inference.model",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("model"), models.F("digest"), name="one_record_a_request"
                    )
                ],
            },
        ),
    ]
