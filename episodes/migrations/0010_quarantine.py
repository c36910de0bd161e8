import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0006_flags"),
        ("episodes", "0009_audit_door"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="EpisodeFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("check_name", models.CharField(blank=True, max_length=40)),
                ("reason", models.CharField(max_length=500)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "episode",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="episodes.episode",
                    ),
                ),
                (
                    "flagged_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="episode_flags",
                        to="environments.release",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "blame",
                    models.CharField(
                        choices=[
                            ("model", "Model"),
                            ("environment", "Environment"),
                            ("neither", "Neither"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "fresh_observation",
                    models.BooleanField(null=True, verbose_name="Is the observation fresh?"),
                ),
                (
                    "reward_follows_goal",
                    models.BooleanField(
                        null=True, verbose_name="Does the reward follow the real goal?"
                    ),
                ),
                (
                    "clean_start",
                    models.BooleanField(null=True, verbose_name="Was the start clean?"),
                ),
                (
                    "like_production",
                    models.BooleanField(null=True, verbose_name="Is it like production?"),
                ),
                ("note", models.TextField(blank=True)),
                ("reviewed_at", models.DateTimeField(auto_now=True)),
                (
                    "episode",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review",
                        to="episodes.episode",
                    ),
                ),
                (
                    "episode_flag",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="reviews",
                        to="episodes.episodeflag",
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="environments.release",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "task_flag",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="reviews",
                        to="environments.taskflag",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="episodeflag",
            constraint=models.UniqueConstraint(
                models.F("episode"), models.F("check_name"), name="one_episode_flag_a_check"
            ),
        ),
    ]
