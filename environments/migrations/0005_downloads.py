from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0004_workstations"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="downloads",
            field=models.FileField(blank=True, db_default="", max_length=200, upload_to=""),
        ),
        migrations.AddField(
            model_name="release",
            name="downloads_size",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
    ]
