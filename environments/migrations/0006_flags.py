import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0005_downloads"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="environment",
            name="requires_clean_audit",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="release",
            name="unhealthy_reason",
            field=models.CharField(blank=True, db_default="", max_length=500),
        ),
        migrations.AddField(
            model_name="release",
            name="unhealthy_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="release",
            name="verdict",
            field=models.CharField(
                blank=True,
                choices=[("clean", "Clean"), ("warnings", "Warnings"), ("blocked", "Blocked")],
                db_default="",
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="TaskFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("variant", models.CharField(max_length=200)),
                ("split", models.CharField(max_length=200)),
                ("index", models.PositiveBigIntegerField()),
                ("check_name", models.CharField(blank=True, max_length=40)),
                ("reason", models.CharField(max_length=500)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="task_flags",
                        to="environments.release",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("release"),
                        models.F("variant"),
                        models.F("split"),
                        models.F("index"),
                        models.F("check_name"),
                        name="one_flag_a_check",
                    )
                ],
            },
        ),
    ]
