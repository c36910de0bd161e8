import uuid

import django.db.models.deletion
from django.db import migrations, models

import environments.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("environments", "0006_flags"),
        ("jobs", "0003_shares"),
    ]

    operations = [
        migrations.CreateModel(
            name="Audit",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("scope_data", environments.fields.JSONTextField()),
                ("report_data", environments.fields.JSONTextField(null=True)),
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
        ),
    ]
