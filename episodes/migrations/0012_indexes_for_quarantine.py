from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0008_authorship"),
        ("episodes", "0011_health"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="episode",
            name="finished_by_task",
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(
                condition=models.Q(("status", "running"), _negated=True),
                fields=["release", "split", "index", "status"],
                name="played_by_task",
            ),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(
                condition=models.Q(("status", "failed")),
                fields=["release", "-created_at", "-id"],
                name="failed_by_release",
            ),
        ),
    ]
