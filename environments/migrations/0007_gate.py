from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0006_flags"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="is_gated",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="release",
            name="verdict_basis",
            field=models.CharField(blank=True, db_default="", max_length=8),
        ),
    ]
